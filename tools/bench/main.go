// Command bench measures prusik, and prints each figure beside its target and kops's.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// programs are the binaries under measurement. kops is empty unless KOPS_BIN names one.
type programs struct{ prusik, kops string }

// section measures one subject, and prints its tables.
type section struct {
	name    string
	measure func(context.Context, programs) error
}

func sections() []section {
	return []section{
		{"upgrade", measureUpgrade},
		{"undo", measureUndo},
		{"idle", measureIdle},
		{"recovery", measureRecovery},
		{"rehearsal", measureRehearsal},
		{"startup", measureStartup},
		{"commands", measureCommands},
		{"rolls", measureRolls},
		{"scale", measureScale},
		{"api", measureAPI},
		{"cloud-calls", measureCloudCalls},
		{"manifest-commands", measureManifestCommands},
	}
}

func main() {
	prusik := flag.String("prusik", "bin/prusik", "the prusik binary")
	only := flag.String("run", "", "measure only the sections that match this pattern")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *prusik, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, prusik, only string) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if prusik, err = filepath.Abs(prusik); err != nil {
		return err
	}
	p := programs{prusik: prusik, kops: os.Getenv("KOPS_BIN")}
	if strings.Contains(p.kops, "/") { // it is run in another folder
		if p.kops, err = filepath.Abs(p.kops); err != nil {
			return err
		}
	}
	var names []string
	for _, s := range sections() {
		names = append(names, s.name)
	}
	if !slices.ContainsFunc(names, pattern.MatchString) {
		return fmt.Errorf("%q matches none of the sections: %s", only, strings.Join(names, ", "))
	}
	for _, s := range sections() {
		if !pattern.MatchString(s.name) {
			continue
		}
		if err := s.measure(ctx, p); err != nil {
			return fmt.Errorf("measuring %s: %w", s.name, err)
		}
	}
	return nil
}

// Command prusik-probe is the program inside the pause and probe images. It uses the standard
// library alone, because every node unpacks it and every pod runs it.
package main

import (
	"errors"
	"fmt"
	"os"
)

const usage = "usage: prusik-probe pause | serve [ADDRESS] | get URL | check DNS-DOMAIN"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "pause":
		pause()
		return nil
	case len(args) == 1 && args[0] == "serve":
		return serve(":8080")
	case len(args) == 2 && args[0] == "serve":
		return serve(args[1])
	case len(args) == 2 && args[0] == "get":
		return get(args[1])
	case len(args) == 2 && args[0] == "check":
		return check(args[1])
	}
	return errors.New(usage)
}

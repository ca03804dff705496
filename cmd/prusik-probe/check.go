package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	// readyAddress is where the pod's readiness probe knocks. It opens with the first clean round.
	readyAddress = ":8080"
	// A new node gets this long to pass traffic at all; after that, this long to pass it again.
	firstRound = 20 * time.Second
	laterRound = 4 * time.Second
)

// check sends a canary's test traffic until it is stopped, or returns what did not get through.
func check(domain string) error {
	go func() {
		awaitTermination()
		os.Exit(0)
	}()
	if err := cleanRound(domain, firstRound); err != nil {
		return err
	}
	ready, err := net.Listen("tcp", readyAddress)
	if err != nil {
		return err
	}
	go func() {
		for conn, err := ready.Accept(); err == nil; conn, err = ready.Accept() {
			_ = conn.Close()
		}
	}()
	for {
		time.Sleep(500 * time.Millisecond)
		if err := cleanRound(domain, laterRound); err != nil {
			return err
		}
	}
}

func cleanRound(domain string, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	for {
		// Resolving tests DNS and its Service; the headless name then leads straight to other pods.
		err := errors.Join(
			reach("pod to pod", "kube-dns-pods.kube-system.svc."+domain+".", "53"),
			reach("Service", "kube-dns.kube-system.svc."+domain+".", "53"),
		)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func reach(path, host, port string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp4", net.JoinHostPort(host, port))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return conn.Close()
}

// get prints a URL's body, since the image has no shell and no curl to try the network with.
func get(url string) error {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(os.Stdout, response.Body); err != nil || response.StatusCode < http.StatusBadRequest {
		return err
	}
	return errors.New(response.Status)
}

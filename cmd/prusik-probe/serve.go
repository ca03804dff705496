package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// lameDuck outlasts the second that kube-proxy may take to stop sending a pod new connections.
const lameDuck = 2 * time.Second

// pause holds a pod's namespaces open.
func pause() {
	signal.Ignore(syscall.SIGCHLD) // the kernel then reaps the orphans of a shared PID namespace
	awaitTermination()
}

// serve answers every request with the pod's name, and stops the way a web server in a pod should.
func serve(address string) error {
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	server := &http.Server{Addr: address, ReadHeaderTimeout: 10 * time.Second}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, name) })
	done := make(chan error, 2)
	go func() {
		awaitTermination()
		time.Sleep(lameDuck)
		done <- server.Shutdown(context.Background())
	}()
	fmt.Println(name, "listens on", address)
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-done
}

func awaitTermination() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	<-signals
}

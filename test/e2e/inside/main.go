// Command inside is the tests' load from within a pod. When the pod is stopped, it leaves its tally in a ConfigMap.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/wire"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	user, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	pod := os.Getenv("HOSTNAME")
	load, err := harness.StartLoad(stopped, user, pod, "http://web.default.svc.cluster.local./")
	if err != nil {
		return err
	}
	// Only now is the pod ready: stopped any sooner, it would leave no tally.
	ready, err := net.Listen("tcp", ":8080")
	if err != nil {
		return err
	}
	go wire.Serve(stopped, ready, http.NotFoundHandler())
	<-stopped.Done()
	tally, err := json.Marshal(load.Stop())
	if err != nil {
		return err
	}
	client, err := kube.New(user)
	if err != nil {
		return err
	}
	_, err = client.Core.ConfigMaps(metav1.NamespaceDefault).Create(context.Background(), &v1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: pod, Labels: map[string]string{"tally": "true"}},
		Data:       map[string]string{"tally": string(tally)},
	}, metav1.CreateOptions{})
	return err
}

package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/kube"
)

// Web is a replicated web server with a Service, and a user who may write ConfigMaps and call it, and no more.
const Web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: ` + image.Probe + `
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 3}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{protocol: TCP, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: user, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: user, namespace: default}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [services/proxy], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: user, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: user}
subjects: [{kind: ServiceAccount, name: user, namespace: default}]
`

// Budget returns a disruption budget for the pods of an app.
func Budget(app string, minAvailable int) string {
	return fmt.Sprintf(`
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %s-budget, namespace: default}
spec: {minAvailable: %d, selector: {matchLabels: {app: %[1]s}}}
`, app, minAvailable)
}

// Deploy applies objects under a name, and waits until an app of that name has this many ready pods.
func Deploy(ctx context.Context, client *kube.Client, app, objects string, replicas int) error {
	if err := client.Apply(ctx, objects, "harness.prusik.io/"+app, "true"); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		pods, err := client.Core.Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: "app=" + app})
		return err == nil && len(slices.DeleteFunc(pods.Items, func(p v1.Pod) bool { return !kube.PodReady(&p) })) >= replicas, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %d ready pods of %s: %w", replicas, app, err)
	}
	return nil
}

---
apiVersion: v1
kind: ServiceAccount
metadata: {name: aws-cloud-controller-manager, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:cloud-controller-manager"}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, update, delete]}
- {apiGroups: [""], resources: [nodes/status, services/status], verbs: [patch, update]}
- {apiGroups: [""], resources: [services, persistentvolumes], verbs: [get, list, watch, patch, update]}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch, update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:cloud-controller-manager"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:cloud-controller-manager"}
subjects: [{kind: ServiceAccount, name: aws-cloud-controller-manager, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "cloud-controller-manager:apiserver-authentication-reader", namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: aws-cloud-controller-manager, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: aws-cloud-controller-manager, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: aws-cloud-controller-manager}
  template:
    metadata:
      labels: {k8s-app: aws-cloud-controller-manager}
    spec:
      serviceAccountName: aws-cloud-controller-manager
      priorityClassName: system-cluster-critical
      hostNetwork: true
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations: [{operator: Exists}]
      containers:
      - name: aws-cloud-controller-manager
        image: registry.k8s.io/provider-aws/cloud-controller-manager:v{{.AWS.CloudController}}
        # The agents write the pods' routes, so that a node's network waits for no pod.
        args: [--cloud-provider=aws, "--cluster-name={{.AWS.Cluster}}", --allocate-node-cidrs=false, --configure-cloud-routes=false, --v=2]
        env:
        - {name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1}
        - {name: AWS_REGION, value: "{{.AWS.Region}}"}
        resources:
          requests: {cpu: 100m, memory: 64Mi}

{{- $driver := "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.58.0" -}}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: ebs.csi.aws.com}
spec: {attachRequired: true, podInfoOnMount: false, fsGroupPolicy: File}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: kops-csi-1-21
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: ebs.csi.aws.com
parameters: {type: gp3, encrypted: "true"}
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
{{- range $part := list "controller" "node"}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ebs-csi-{{$part}}-sa, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ebs-csi-{{$part}}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ebs-csi-{{$part}}}
subjects: [{kind: ServiceAccount, name: ebs-csi-{{$part}}-sa, namespace: kube-system}]
{{- end}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ebs-csi-controller}
rules:
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, update, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
- {apiGroups: [""], resources: [persistentvolumeclaims/status], verbs: [patch, update]}
- {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list, watch, create, patch, update]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, volumeattributesclasses], verbs: [get, list, watch]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list, watch, patch, update]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [patch]}
- {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots, volumesnapshotcontents], verbs: [get, list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ebs-csi-node}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments, csinodes], verbs: [get, list, watch]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ebs-csi-controller, namespace: kube-system}
spec:
  replicas: 1
  selector:
    matchLabels: {app: ebs-csi-controller}
  template:
    metadata:
      labels: {app: ebs-csi-controller}
    spec:
      serviceAccountName: ebs-csi-controller-sa
      priorityClassName: system-cluster-critical
      # The control plane's role may manage volumes, and only its host network reaches that role.
      hostNetwork: true
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      - {key: node-role.kubernetes.io/master, operator: Exists}
      volumes: [{name: socket, emptyDir: {}}]
      containers:
      - name: ebs-plugin
        image: {{$driver}}
        args: [controller, "--endpoint=unix:///csi/csi.sock", "--k8s-tag-cluster-id={{.AWS.Cluster}}", "--extra-tags=KubernetesCluster={{.AWS.Cluster}}"]
        env: [{name: AWS_REGION, value: "{{.AWS.Region}}"}]
        volumeMounts: [{name: socket, mountPath: /csi}]
        resources:
          requests: {cpu: 10m, memory: 40Mi}
      {{- range $sidecar := list "provisioner:v5.3.0" "attacher:v4.9.0" "resizer:v1.14.0"}}
      - name: csi-{{before $sidecar ":"}}
        image: registry.k8s.io/sig-storage/csi-{{$sidecar}}
        args: [--csi-address=/csi/csi.sock, --leader-election, --timeout=60s{{if eq (before $sidecar ":") "provisioner"}}, --default-fstype=ext4, --extra-create-metadata{{end}}]
        volumeMounts: [{name: socket, mountPath: /csi}]
        resources:
          requests: {cpu: 10m, memory: 40Mi}
      {{- end}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ebs-csi-node, namespace: kube-system}
spec:
  # A node keeps the plugin that has its volumes mounted, and the next node gets the next one.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: ebs-csi-node}
  template:
    metadata:
      labels: {app: ebs-csi-node}
    spec:
      serviceAccountName: ebs-csi-node-sa
      priorityClassName: system-node-critical
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes:
      - {name: kubelet, hostPath: {path: /var/lib/kubelet, type: Directory}}
      - {name: socket, hostPath: {path: /var/lib/kubelet/plugins/ebs.csi.aws.com, type: DirectoryOrCreate}}
      - {name: registry, hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}}
      - {name: devices, hostPath: {path: /dev, type: Directory}}
      containers:
      - name: ebs-plugin
        image: {{$driver}}
        args: [node, "--endpoint=unix:///csi/csi.sock"]
        env:
        - {name: AWS_REGION, value: "{{.AWS.Region}}"}
        - name: CSI_NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        securityContext: {privileged: true}
        volumeMounts:
        - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
        - {name: socket, mountPath: /csi}
        - {name: devices, mountPath: /dev}
        resources:
          requests: {cpu: 10m, memory: 40Mi}
      - name: node-driver-registrar
        image: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.14.0
        args: [--csi-address=/csi/csi.sock, --kubelet-registration-path=/var/lib/kubelet/plugins/ebs.csi.aws.com/csi.sock]
        volumeMounts:
        - {name: socket, mountPath: /csi}
        - {name: registry, mountPath: /registration}
        resources:
          requests: {cpu: 10m, memory: 40Mi}

# A node and a pod as a production cluster has them. The taint keeps real pods away.
apiVersion: v1
kind: Node
metadata:
  name: simulated
  labels:
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: simulated
    kubernetes.io/os: linux
    kops.k8s.io/instancegroup: simulated
    node-role.kubernetes.io/node: ""
    node.kubernetes.io/instance-type: m6i.4xlarge
    topology.kubernetes.io/region: eu-west-1
    topology.kubernetes.io/zone: eu-west-1a
  annotations:
    node.alpha.kubernetes.io/ttl: "60"
    volumes.kubernetes.io/controller-managed-attach-detach: "true"
spec:
  taints: [{key: simulated, effect: NoSchedule}]
status:
  capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 128Gi, pods: "110"}
  allocatable: {cpu: "16", memory: 63Gi, ephemeral-storage: 115Gi, pods: "110"}
  conditions:
  - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available}
  - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure}
  - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available}
  - {type: Ready, status: "True", reason: KubeletReady, message: kubelet is posting ready status}
  nodeInfo: {architecture: amd64, operatingSystem: linux, osImage: Ubuntu 24.04 LTS, kernelVersion: 6.8.0, containerRuntimeVersion: "containerd://2.1.4", kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Pod
metadata:
  name: shop
  labels: {app.kubernetes.io/name: shop, app.kubernetes.io/part-of: store, app.kubernetes.io/version: 1.0.0, pod-template-hash: 7d9c8b6f5d}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090", checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: shop, uid: 00000000-0000-0000-0000-000000000001, controller: true, blockOwnerDeletion: true}]
spec:
  nodeName: simulated
  tolerations: [{key: simulated, operator: Exists}]
  volumes: [{name: config, configMap: {name: shop}}, {name: scratch, emptyDir: {}}]
  containers:
  - name: app
    image: registry.example/team/shop:1.0.0
    args: [--listen=:8080, --config=/etc/shop/config.yaml]
    ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
    env:
    - {name: LOG_LEVEL, value: info}
    - {name: DATABASE_HOST, value: db.store.svc.cluster.local}
    - {name: CACHE_HOST, value: cache.store.svc.cluster.local}
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 1Gi}}
    readinessProbe: {httpGet: {path: /ready, port: http}}
    livenessProbe: {httpGet: {path: /live, port: http}}
    volumeMounts: [{name: config, mountPath: /etc/shop}, {name: scratch, mountPath: /tmp}]
    securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
  - name: proxy
    image: registry.example/platform/proxy:2.4.1
    resources: {requests: {cpu: 50m, memory: 64Mi}}
status:
  phase: Running
  qosClass: Burstable
  hostIP: 192.0.2.1
  podIP: 192.0.2.2
  startTime: "2026-01-01T00:00:00Z"
  conditions:
  - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: "2026-01-01T00:00:01Z"}
  - {type: Initialized, status: "True", lastTransitionTime: "2026-01-01T00:00:01Z"}
  - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}
  - {type: ContainersReady, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}
  - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  containerStatuses:
  - name: app
    ready: true
    started: true
    restartCount: 0
    state: {running: {startedAt: "2026-01-01T00:00:02Z"}}
    image: registry.example/team/shop:1.0.0
    imageID: registry.example/team/shop@sha256:2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
    containerID: containerd://fcde2b2edba56bf408601fb721fe9b5c338d10ee429ea04fae5511b68fbf8fb9
  - name: proxy
    ready: true
    started: true
    restartCount: 0
    state: {running: {startedAt: "2026-01-01T00:00:02Z"}}
    image: registry.example/platform/proxy:2.4.1
    imageID: registry.example/platform/proxy@sha256:baa5a0964d3320fbc0c6a922140453c8513ea24ab8fd0577034804a967248096
    containerID: containerd://b5bb9d8014a0f9b1d61e21e796d78dccdf1352f23cd32812f4850b878ae4944c

apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  creationTimestamp: "2030-01-01T01:00:00Z"
  generation: 1
  name: shop.k8s.local
spec:
  api:
    loadBalancer:
      class: Network
      type: Public
  authorization:
    rbac: {}
  cloudProvider: local
  etcdClusters:
  - etcdMembers:
    - instanceGroup: control-plane-local-a
      name: a
    name: main
  - etcdMembers:
    - instanceGroup: control-plane-local-a
      name: a
    name: events
  kubelet:
    anonymousAuth: false
  kubernetesVersion: 1.34.4
  networkCIDR: 172.20.0.0/16
  networking:
    kubenet: {}
  nonMasqueradeCIDR: 100.64.0.0/10
  subnets:
  - cidr: 172.20.32.0/19
    name: local-a
    type: Private
    zone: local-a
  topology:
    dns:
      type: Public

---

apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  creationTimestamp: "2030-01-01T01:00:00Z"
  generation: 1
  labels:
    kops.k8s.io/cluster: shop.k8s.local
  name: control-plane-local-a
spec:
  machineType: t3.medium
  maxSize: 1
  minSize: 1
  nodeLabels:
    kops.k8s.io/instancegroup: control-plane-local-a
  role: Master
  subnets:
  - local-a

---

apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  creationTimestamp: "2030-01-01T01:00:00Z"
  generation: 1
  labels:
    kops.k8s.io/cluster: shop.k8s.local
  name: nodes-local-a
spec:
  fileAssets:
  - content: hello
    name: motd
  hooks:
  - execContainer:
      command:
      - echo
      image: busybox
    name: greet
  machineType: t3.medium
  maxSize: 1
  minSize: 1
  nodeLabels:
    kops.k8s.io/instancegroup: nodes-local-a
    tier: web
  role: Node
  rollingUpdate:
    maxSurge: 50%
  subnets:
  - local-a
  sysctlParameters:
  - vm.swappiness=1
  taints:
  - tier=web:NoSchedule

# end of manifest

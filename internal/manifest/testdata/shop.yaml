apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: shop.k8s.local
spec:
  cloudProvider: local
  etcdClusters:
  - etcdMembers:
    - instanceGroup: brain
      name: one
    name: main
  - etcdMembers:
    - instanceGroup: brain
      name: one
    name: events
  kubernetesVersion: 1.33.4
  subnets:
  - cidr: 172.20.32.0/19
    name: east
    type: Private
    zone: local-a

---

apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  labels:
    kops.k8s.io/cluster: shop.k8s.local
  name: brain
spec:
  role: Master
  subnets:
  - east

---

apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  labels:
    kops.k8s.io/cluster: shop.k8s.local
  name: web
spec:
  kubelet:
    failSwapOn: false
  maxSize: 5
  minSize: 3
  nodeLabels:
    on-demand: "false"
    price: "0.10"
  role: Node
  subnets:
  - east
  taints:
  - tier=web:NoSchedule

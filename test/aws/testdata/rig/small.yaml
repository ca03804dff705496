# One control-plane node, whose agent publishes the API's internal name in Route 53.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: rig.example.com}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.4
  networkCIDR: 10.80.0.0/16
  subnets: [{name: a, zone: eu-west-1a, type: Public, cidr: 10.80.0.0/24}]
  api: {loadBalancer: {class: Network, type: Public}}
  etcdClusters:
  - {name: main, etcdMembers: [{name: a, instanceGroup: control-plane-a}]}
  - {name: events, etcdMembers: [{name: a, instanceGroup: control-plane-a}]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-a, labels: {kops.k8s.io/cluster: rig.example.com}}
spec:
  role: Master
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes, labels: {kops.k8s.io/cluster: rig.example.com}}
spec:
  role: Node
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [a]

# An old private cluster whose load balancer ends TLS with a certificate from ACM.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: old.example.com}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.17.5
  networkCIDR: 10.80.0.0/16
  subnets:
  - {name: a, zone: eu-west-1a, type: Private, cidr: 10.80.0.0/24}
  - {name: utility-a, zone: eu-west-1a, type: Utility, cidr: 10.80.10.0/24}
  topology: {bastion: {bastionPublicName: door.old.example.com}}
  api:
    loadBalancer:
      type: Internal
      sslCertificate: arn:aws:acm:eu-west-1:123456789012:certificate/11111111-2222-3333-4444-555555555555
  etcdClusters:
  - {name: main, etcdMembers: [{name: a, instanceGroup: control-plane-a}]}
  - {name: events, etcdMembers: [{name: a, instanceGroup: control-plane-a}]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: bastions, labels: {kops.k8s.io/cluster: old.example.com}}
spec:
  role: Bastion
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [utility-a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-a, labels: {kops.k8s.io/cluster: old.example.com}}
spec:
  role: Master
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [a]
  maxPrice: "0.05"
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes, labels: {kops.k8s.io/cluster: old.example.com}}
spec:
  role: Node
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [a]
  maxPrice: "0.05"

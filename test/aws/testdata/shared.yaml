# Someone else's VPC, subnets and NAT gateway; gossip; an internal load balancer of the implied class.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: tenant.k8s.local}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.4
  channel: stable
  configBase: s3://elsewhere/tenant.k8s.local
  networkID: vpc-0a11ce00
  networkCIDR: 10.8.0.0/16
  additionalNetworkCIDRs: [10.9.0.0/16]
  subnets:
  - {name: inner, id: subnet-0a11ce01, zone: eu-west-1b, type: Private, cidr: 10.9.16.0/20, egress: nat-0a11ce02}
  - {name: edge, id: subnet-0a11ce03, zone: eu-west-1b, type: Utility, cidr: 10.8.0.0/24}
  topology: {masters: private, nodes: private, dns: {type: Public}}
  networking: {kubenet: {}}
  api: {loadBalancer: {type: Internal}}
  masterPublicName: api.tenant.k8s.local
  kubernetesApiAccess: [10.0.0.0/8]
  sshAccess: [10.8.0.0/24]
  authorization: {alwaysAllow: {}}
  iam: {legacy: false, allowContainerRegistry: true}
  etcdClusters:
  - {name: main, etcdMembers: [{name: one, instanceGroup: brain}]}
  - {name: events, etcdMembers: [{name: one, instanceGroup: brain}]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: brain}
spec:
  role: Master
  machineType: m5.large
  subnets: [inner]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: web}
spec:
  role: Node
  minSize: 2
  maxSize: 5
  subnets: [inner]
  mixedInstancesPolicy: {instances: [m5.large, m5a.large], onDemandAboveBase: 0}

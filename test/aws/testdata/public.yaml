# Public subnets, three control-plane nodes behind DNS alone, and an image from a retired alias.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: open.example.com}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.4
  cloudLabels: {team: shop}
  networkCIDR: 10.30.0.0/16
  additionalNetworkCIDRs: [10.31.0.0/16]
  nonMasqueradeCIDR: 100.64.0.0/12
  subnets:
  - {name: a, zone: us-east-2a, type: Public, cidr: 10.30.1.0/24}
  - {name: b, zone: us-east-2b, type: Public, cidr: 10.30.2.0/24}
  - {name: c, zone: us-east-2c, type: Public, cidr: 10.31.3.0/24}
  topology: {masters: public, nodes: public, dns: {type: Public}}
  api: {dns: {}}
  masterPublicName: kube.open.example.com
  masterInternalName: inside.open.example.com
  kubernetesApiAccess: [198.51.100.0/24, "2001:db8::/32"]
  sshAccess: [198.51.100.7/32]
  nodePortAccess: [203.0.113.0/24]
  authorization: {rbac: {}}
  iam: {legacy: false}
  additionalPolicies:
    node: '[{"Effect": "Allow", "Action": ["sqs:ReceiveMessage"], "Resource": ["*"]}]'
  etcdClusters:
  - name: main
    etcdMembers: &members
    - {name: a, instanceGroup: brain-a}
    - {name: b, instanceGroup: brain-b}
    - {name: c, instanceGroup: brain-c}
  - {name: events, etcdMembers: *members}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: brain-a}
spec:
  role: Master
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: brain-b}
spec:
  role: Master
  subnets: [b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: brain-c}
spec:
  role: Master
  subnets: [c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: web}
spec:
  role: Node
  image: kope.io/k8s-1.8-debian-jessie-amd64-hvm-ebs-2018-02-08
  machineType: m4.large
  minSize: 3
  maxSize: 3
  rootVolumeSize: 40
  subnets: [a, b, c]

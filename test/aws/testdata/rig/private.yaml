# Three control-plane nodes in private subnets, with their name in a private zone, and every way to customise an instance.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: rig.corp.test}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.4
  networkCIDR: 10.80.0.0/16
  subnets:
  - {name: a, zone: eu-west-1a, type: Private, cidr: 10.80.0.0/24}
  - {name: utility-a, zone: eu-west-1a, type: Utility, cidr: 10.80.10.0/24}
  - {name: b, zone: eu-west-1b, type: Private, cidr: 10.80.1.0/24}
  - {name: utility-b, zone: eu-west-1b, type: Utility, cidr: 10.80.11.0/24}
  - {name: c, zone: eu-west-1c, type: Private, cidr: 10.80.2.0/24}
  - {name: utility-c, zone: eu-west-1c, type: Utility, cidr: 10.80.12.0/24}
  topology: {dns: {type: Private}}
  api: {loadBalancer: {class: Network, type: Internal}}
  etcdClusters:
  - name: main
    etcdMembers: &members
    - {name: a, instanceGroup: control-plane-a}
    - {name: b, instanceGroup: control-plane-b}
    - {name: c, instanceGroup: control-plane-c}
  - name: events
    etcdMembers: *members
  sysctlParameters: [net.ipv4.tcp_keepalive_time=321]
  fileAssets:
  - {name: password, path: /etc/shop/password, content: open-sesame}
  hooks:
  - name: copy-password.service
    before: [kubelet.service]
    manifest: |
      Type=oneshot
      Environment="COPY=/etc/shop/from hook"
      ExecStart=/bin/sh -c 'cp /etc/shop/password "$$COPY"'
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-a, labels: {kops.k8s.io/cluster: rig.corp.test}}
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
metadata: {name: control-plane-b, labels: {kops.k8s.io/cluster: rig.corp.test}}
spec:
  role: Master
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-c, labels: {kops.k8s.io/cluster: rig.corp.test}}
spec:
  role: Master
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes, labels: {kops.k8s.io/cluster: rig.corp.test}}
spec:
  role: Node
  image: ami-00000000000002404
  machineType: t3.medium
  minSize: 2
  maxSize: 2
  subnets: [a, b, c]
  additionalUserData:
  - name: greeting.sh
    type: text/x-shellscript
    content: |
      #!/bin/sh
      printf hello >/etc/greeting

# What v1alpha3.yaml converts to.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: shop.example.com
spec:
  DisableSubnetTags: true
  additionalPolicies:
    master: '[{"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["*"]}]'
  additionalSans: [k8s.example.com]
  cloudConfig:
    awsEBSCSIDriver: {managed: true}
  cloudProvider: aws
  configBase: s3://state/shop.example.com
  etcdClusters:
  - {name: main, etcdMembers: [{name: one, instanceGroup: brain, volumeIops: 4000}]}
  - {name: events, etcdMembers: [{name: one, instanceGroup: brain}]}
  externalDns: {disable: true}
  hooks:
  - {name: a.service, manifest: x, disabled: true, roles: [Master]}
  - {name: b.service, manifest: x, disabled: true, roles: [Master]}
  isolateMasters: false
  kubeAPIServer:
    logLevel: 3
    oidcClientID: shop
    oidcGroupsClaim: teams,roles
    oidcIssuerURL: https://id.example.com
    oidcRequiredClaim: [aud=k8s, tenant=shop]
  kubelet: {maxPods: 30}
  kubernetesApiAccess: [192.0.2.0/24]
  kubernetesVersion: 1.33.4
  masterKubelet: {maxPods: 30}
  masterPublicName: front.example.com
  networkCIDR: 10.1.0.0/16
  networking:
    cilium: {disableMasquerade: false, IPTablesRulesNoinstall: true}
  subnets:
  - {name: east, zone: eu-west-1a, type: Private, cidr: 10.1.32.0/19}
  topology:
    bastion: {bastionPublicName: door.example.com, loadBalancer: {type: Internal}}
    dns: {type: Private}
  warmPool: {minSize: 1}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: brain
spec:
  hooks:
  - {name: c.service, manifest: x, disabled: false}
  role: Master
  rootVolumeEncryption: true
  rootVolumeIops: 3500
  rootVolumeSize: 40
  rootVolumeType: gp3
  subnets: [east]
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
metadata:
  name: admin
spec:
  publicKey: ssh-ed25519 AAAA

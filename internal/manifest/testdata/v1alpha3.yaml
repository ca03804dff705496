apiVersion: kops.k8s.io/v1alpha3
kind: Cluster
metadata:
  name: shop.example.com
spec:
  additionalPolicies:
    control-plane: '[{"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["*"]}]'
  api:
    access: [192.0.2.0/24]
    additionalSANs: [k8s.example.com]
    publicName: front.example.com
  authentication:
    oidc:
      clientID: shop
      groupsClaims: [teams, roles]
      issuerURL: https://id.example.com
      requiredClaims: {tenant: shop, aud: k8s}
  cloudProvider:
    aws:
      ebsCSIDriver: {managed: true}
      warmPool: {minSize: 1}
  configStore:
    base: s3://state/shop.example.com
  controlPlaneKubelet: &kubelet
    maxPods: 30
  etcdClusters:
  - {name: main, etcdMembers: [{name: one, instanceGroup: brain, volumeIOPS: 4000}]}
  - {name: events, etcdMembers: [{name: one, instanceGroup: brain}]}
  externalDNS:
    provider: none
  hooks:
  - &hook {name: a.service, manifest: x, enabled: false, roles: [ControlPlane]}
  - {<<: *hook, name: b.service}
  kubeAPIServer:
    logLevel: 3
  kubelet: *kubelet
  kubernetesVersion: 1.33.4
  networking:
    cilium: {masquerade: true, installIptablesRules: false}
    isolateControlPlane: false
    networkCIDR: 10.1.0.0/16
    subnets:
    - {name: east, zone: eu-west-1a, type: Private, cidr: 10.1.32.0/19}
    tagSubnets: false
    topology:
      bastion: {publicName: door.example.com, loadBalancer: {type: Internal}}
      dns: Private
---
apiVersion: kops.k8s.io/v1alpha3
kind: InstanceGroup
metadata:
  name: brain
spec:
  hooks:
  - {name: c.service, manifest: x, enabled: true}
  role: ControlPlane
  rootVolume: {size: 40, type: gp3, iops: 3500, encryption: true}
  subnets: [east]
---
apiVersion: kops.k8s.io/v1alpha3
kind: SSHCredential
metadata:
  name: admin
spec:
  publicKey: ssh-ed25519 AAAA

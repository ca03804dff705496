# Private subnets with a bastion, a certificate on the load balancer, Spot, and customised workers.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: closed.example.com}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.4
  networkCIDR: 10.40.0.0/16
  subnets:
  - {name: inner, zone: us-east-1b, type: Private, cidr: 10.40.16.0/20}
  - {name: edge, zone: us-east-1b, type: Utility, cidr: 10.40.0.0/24}
  topology:
    masters: private
    nodes: private
    dns: {type: Public}
    bastion: {bastionPublicName: door.closed.example.com}
  api:
    loadBalancer:
      type: Public
      sslCertificate: arn:aws:acm:us-east-1:123456789012:certificate/11111111-2222-3333-4444-555555555555
  masterPublicName: api.closed.example.com
  kubernetesApiAccess: [198.51.100.0/24]
  sshAccess: [198.51.100.7/32]
  kubeDNS: {provider: CoreDNS}
  kubelet: {anonymousAuth: false, authenticationTokenWebhook: true, authorizationMode: Webhook}
  sysctlParameters: [vm.max_map_count=262144]
  etcdClusters:
  - {name: main, version: 3.5.9, cpuRequest: 250m, memoryRequest: 256Mi, etcdMembers: [{name: one, instanceGroup: brain, encryptedVolume: true}]}
  - {name: events, version: 3.5.9, cpuRequest: 50m, memoryRequest: 64Mi, etcdMembers: [{name: one, instanceGroup: brain}]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: brain}
spec:
  role: Master
  maxPrice: "0.25"
  subnets: [inner]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: door}
spec:
  role: Bastion
  subnets: [edge]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: web}
spec:
  role: Node
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20250115
  maxPrice: "0.05"
  minSize: 1
  maxSize: 4
  subnets: [inner]
  nodeLabels: {example.com/tier: web}
  fileAssets: [{name: motd, content: Welcome}]
  hooks: [{manifest: ExecStart=/bin/true}]
  additionalUserData: [{name: extra.txt, type: text/cloud-config, content: "timezone: UTC"}]
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
spec:
  publicKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQDAv8E43ZgKreP6LtsGd9dvlxxrw7smJ/XD6tbCccVRCb/ONeCr5DG76wrJvA0do8qWfgsmjro/Geu/YtHeQlbu2DaHyay5tKNRIKmZPLQrwIqF/CCqY+uB+xMe5yIkQG98TvbRqnbBYJJ/sc3NgfBj5nNjsQLTDvZ/ON0JWK7XCh1X0pkKUnFPwVMkUJLO2hXlgI76GEMJUtPIIVXIGbqqbc05Y8SEDxJ/n0X32wtGET/yxxRYsw9d8zBcjKC0xwK/uEewyoK+s5szQf1MaaPVJlBVLyxHZ+P3R2LcgahEM8PCUeygbv8Pb+RtEes8K8dp9eJ4oqI3DU5dLDVOBHjd test

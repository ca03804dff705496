spec:
  images:
  - name: 099720109477/ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-amd64-server-20300101
    providerID: aws
    architectureID: amd64
    kubernetesVersion: ">=1.27.0 <1.34.0"
  - name: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20300101
    providerID: aws
    architectureID: amd64
    kubernetesVersion: ">=1.34.0"
  - name: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-arm64-server-20300101
    providerID: aws
    architectureID: arm64
    kubernetesVersion: ">=1.34.0"
  - name: never-used
    providerID: local
  kubernetesVersions:
  - {range: ">=1.38.0", recommendedVersion: 1.38.1}
  - {range: ">=1.37.0", recommendedVersion: 1.37.2}
  - {range: ">=1.35.0", recommendedVersion: 1.35.6, requiredVersion: 1.35.0}
  - {range: ">=1.34.0", recommendedVersion: 1.34.8}
  - {range: ">=1.33.0", recommendedVersion: 1.33.9}
  kopsVersions:
  - {range: ">=1.99.0-alpha.1", kubernetesVersion: 1.99.1}
  - {range: ">=1.35.0-alpha.1", recommendedVersion: 1.35.1, kubernetesVersion: 1.35.6}

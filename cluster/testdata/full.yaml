apiVersion: imgctl/v1
kind: Cluster
name: edge-7
profile: cilium-kpr
controlPlane:
  peers: [198.51.100.7]
  endpoint: edge-7.example.net:6443
  schedulable: true
  extraSANs: [kube.example.net]
network:
  nodeCIDRs: [198.51.100.0/24]
  podCIDRs: [172.20.0.0/16]
  serviceCIDRs: [172.21.0.0/20]
  podMaskSize: {ipv4: 25}
  dnsDomain: edge.internal
nodeName: mac
cloudProvider: none
proxy:
  http: http://gate.example.net:8080
  noProxy: [.example.net]
  credentialsFile: secrets/proxy
registries:
  quay.io:
    mirrors: [https://cache.example.net/v2/quay]
time:
  servers: [ntp.example.net]
  waitForSync: false
sshKeys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g ann@example.net
components:
  apiServer:
    args:
      audit-log-maxage: 7
      goaway-chance: 0.001
      event-ttl: 2h
      profiling: true
    featureGates: {APIResponseCompression: false}
    resources:
      requests: {cpu: 1, memory: 1Gi}
    useProxy: true
  etcd:
    args: {quota-backend-bytes: 8589934592}
  kubelet:
    args: {v: 2}
    config:
      maxPods: 60
      seccompDefault: true
      kubeReserved: {cpu: 1, memory: 512Mi}
      evictionHard: {nodefs.available: 5%}
      allowedUnsafeSysctls: [net.core.somaxconn]
state:
  size: 100GiB
pools:
  fast:
    labels: {example.net/disk: nvme, example.net/rack: 12}
    taints: ["example.net/fast=true:PreferNoSchedule"]
nodes:
  - name: cp1
    role: control-plane
    pool: fast
    macs: ["52:54:00:07:00:01"]
    interfaces:
      - name: bond0
        bond:
          mode: active-backup
          members: ["52:54:00:07:00:01", "52:54:00:07:00:02"]
        mtu: 9000
      - name: site
        vlan: {id: 7, parent: bond0}
        addresses: [198.51.100.7/24]
        gateway: 198.51.100.1
        nameservers: [198.51.100.1]

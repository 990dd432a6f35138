# The base of every kubelet's config. The node's reservations and the user's settings are laid over
# it, and kubeadm adds the cluster's DNS address, the client CA and the static pod folder.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
authentication:
  anonymous:
    enabled: false
  webhook:
    enabled: true
authorization:
  mode: Webhook
readOnlyPort: 0
rotateCertificates: true
serverTLSBootstrap: true
tlsMinVersion: VersionTLS12
# /etc/resolv.conf names resolved's stub on loopback, which in a pod is the pod itself.
resolvConf: /run/systemd/resolve/resolv.conf
# A node's first pod waits while Cilium compiles its programs.
runtimeRequestTimeout: 5m
# The kubelet drops all of its own thresholds once one is set, and memory.available always is.
evictionHard:
  nodefs.available: 10%
  nodefs.inodesFree: 5%
  imagefs.available: 15%
  imagefs.inodesFree: 5%
serializeImagePulls: false
maxParallelImagePulls: 5
# A pull over this rate fails, rather than waits, and a node that comes back starts all pods at once.
registryPullQPS: 20
registryBurst: 50
podPidsLimit: 16384

# The base of every kubelet's config. The cluster's settings are laid over it, and kubeadm adds
# the cluster's DNS address, the client CA and the static pod folder.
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
rotateCertificates: true
# /etc/resolv.conf names resolved's stub on loopback, which in a pod is the pod itself.
resolvConf: /run/systemd/resolve/resolv.conf
# A node's first pod waits while Cilium compiles its programs.
runtimeRequestTimeout: 5m

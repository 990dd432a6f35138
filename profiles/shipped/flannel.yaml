apiVersion: imgctl/v1
kind: Profile
name: flannel
description: Flannel as the pod network, with kube-proxy
kubernetes: "1.36"
origin: source
defaults:
  cni:
    provider: flannel
    kubeProxyReplacement: false

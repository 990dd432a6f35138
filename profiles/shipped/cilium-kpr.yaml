apiVersion: imgctl/v1
kind: Profile
name: cilium-kpr
description: Cilium as the pod network, in place of kube-proxy
kubernetes: "1.36"
origin: source
defaults:
  cni:
    provider: cilium
    kubeProxyReplacement: true

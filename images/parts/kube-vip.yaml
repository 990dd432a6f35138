release:
  version: v1.2.2
  # Older ones go on announcing a VIP by BGP when its API server has stopped.
  minimum: v1.2.0
  images:
    - ghcr.io/kube-vip/kube-vip:$version
    # It gives Services their addresses from a range, which kube-vip only announces.
    - ghcr.io/kube-vip/kube-vip-cloud-provider:v0.0.12

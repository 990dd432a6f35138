# What `origin: release` takes as upstream publishes it. An entry applies if a profile has the first
# component that it replaces, and starts from that one's version. It has the keys of a part's release, and:
#
# replaces:    components. The container images that are made of them go too.
# files:       downloads. `programs` maps paths in the root to paths in the archive, or "" for the file itself.
# chart:       a Helm chart. `sums` is upstream's list of SHA-256s; one that starts with a dot is added to the URL.
# chartImages: the chart's values that name further images. schema: its file whose values a lock lists.
# kubeadm:     the images are those that its kubeadm lists.
# keys:        what nodes know an image by, for the last part of its name. One of a part that is not baked is left out.
# follows:     the entry whose image of this name decides the version.
kubernetes:
  replaces: [kubernetes, kube-proxy, coredns]
  files:
    - {url: "https://dl.k8s.io/release/$version/bin/linux/$arch/kubeadm", sums: .sha256, programs: {/usr/bin/kubeadm: ""}}
    - {url: "https://dl.k8s.io/release/$version/bin/linux/$arch/kubectl", sums: .sha256, programs: {/usr/bin/kubectl: ""}}
    - {url: "https://dl.k8s.io/release/$version/bin/linux/$arch/kubelet", sums: .sha256, programs: {/usr/bin/kubelet: ""}}
  kubeadm: true
  keys:
    coredns: coredns
    etcd: etcd
    kube-apiserver: kube-apiserver
    kube-controller-manager: kube-controller-manager
    kube-proxy: kube-proxy
    kube-scheduler: kube-scheduler
    pause: pause

etcd:
  replaces: [etcd, etcdutl]
  follows: kubernetes
  files:
    - url: https://github.com/etcd-io/etcd/releases/download/$version/etcd-$version-linux-$arch.tar.gz
      sums: https://github.com/etcd-io/etcd/releases/download/$version/SHA256SUMS
      programs: {/usr/bin/etcdutl: etcd-$version-linux-$arch/etcdutl}

containerd:
  replaces: [containerd]
  # Older ones cannot mount baked layers in place.
  minimum: v2.4.0
  files:
    - url: https://github.com/containerd/containerd/releases/download/$version/containerd-$number-linux-$arch.tar.gz
      sums: .sha256sum
      programs:
        /usr/bin/containerd: bin/containerd
        /usr/bin/containerd-shim-runc-v2: bin/containerd-shim-runc-v2
        /usr/bin/ctr: bin/ctr

crictl:
  replaces: [crictl]
  minimum: v1.35.0
  files:
    - url: https://github.com/kubernetes-sigs/cri-tools/releases/download/$version/crictl-$version-linux-$arch.tar.gz
      sums: .sha256
      programs: {/usr/bin/crictl: crictl}

cni-plugins:
  replaces: [cni-plugins, cni-bridge]
  minimum: v1.8.0
  files:
    - url: https://github.com/containernetworking/plugins/releases/download/$version/cni-plugins-linux-$arch-$version.tgz
      sums: .sha256
      programs:
        /usr/lib/cni/bridge: bridge
        /usr/lib/cni/host-local: host-local
        /usr/lib/cni/loopback: loopback
        /usr/lib/cni/portmap: portmap

helm:
  replaces: [helm]
  minimum: v4.0.0
  files:
    - {url: "https://get.helm.sh/helm-$version-linux-$arch.tar.gz", sums: .sha256sum, programs: {/usr/bin/helm: linux-$arch/helm}}

cilium:
  replaces: [cilium]
  minimum: v1.20.0
  chart: {url: "oci://quay.io/cilium/charts/cilium:$number"}
  schema: values.schema.json
  images: ["quay.io/cilium/cilium:$version", "quay.io/cilium/operator-generic:$version"]
  chartImages: [envoy.image]
  keys: {cilium: cilium, cilium-envoy: cilium-envoy, operator-generic: cilium-operator}

metallb:
  replaces: [metallb]
  minimum: v0.16.0
  manifest: https://raw.githubusercontent.com/metallb/metallb/$version/config/manifests/metallb-native.yaml

metrics-server:
  replaces: [metrics-server]
  minimum: v0.8.0
  chart:
    url: https://github.com/kubernetes-sigs/metrics-server/releases/download/metrics-server-helm-chart-3.13.0/metrics-server-3.13.0.tgz
    sums: https://kubernetes-sigs.github.io/metrics-server/index.yaml
  images: ["registry.k8s.io/metrics-server/metrics-server:$version"]

# The baked container images. Each has one layer, and those under one heading share it.
#
# version:  the component or package whose version starts the tag.
# tag:      how the tag is spelled; $hash is of the image's content.
# packages: a set in packages.yaml, of which `keep` picks files. Their libraries come along.
# programs: path to component/program. copy: path to component/file or folder.
kubernetes:
  names: [kube-apiserver, kube-controller-manager, kube-scheduler]
  version: kubernetes
  # kubeadm tags these with the cluster's version, where it writes _ for a +.
  tag: ${version}_imgctl.$hash
  programs: {/usr/local/bin/kubernetes: kubernetes/kubernetes}
  links:
    /usr/local/bin/kube-apiserver: kubernetes
    /usr/local/bin/kube-controller-manager: kubernetes
    /usr/local/bin/kube-scheduler: kubernetes

etcd:
  version: etcd
  tag: $number-$hash
  programs: {/usr/local/bin/etcd: etcd/etcd}

coredns:
  version: coredns
  tag: $version-$hash
  programs: {/coredns: coredns/coredns}
  certificates: true
  # It binds port 53 without root, as containerd opens the low ports to pods.
  user: "65532:65532"
  entrypoint: [/coredns]

pause:
  version: catatonit
  tag: $number-$hash
  packages: pause
  keep: [/usr/bin/catatonit]
  user: "65535:65535"
  entrypoint: [/usr/bin/catatonit, -P]

# What `imgctl check` runs.
probe:
  version: busybox-static
  tag: $number-$hash
  packages: probe
  keep: [/bin, /usr/bin/busybox]
  applets: [cat, date, echo, env, grep, head, hostname, httpd, ip, ls, mkdir, mv, nc, nslookup, ping, printf, rm, sed, sh, sleep, tail, test, timeout, touch, tr, wget]
  user: "65534:65534"

cilium:
  version: cilium
  tag: $version-$hash
  packages: cilium
  keep:
    - /{bin,sbin,lib,lib64}
    - /etc/{protocols,services}
    - /usr/bin/{bash,sh,cat,chmod,basename,cp,env,find,grep,ln,ls,mkdir,mv,rm,sed,sleep,test,touch,true}
    - /usr/bin/{ip,ss,kmod,mount,nsenter}
    - /usr/sbin/{bpftool,ipset,modprobe,tc}
    - /usr/sbin/ip{,6}tables{,-save,-restore,-nft,-nft-save,-nft-restore}
    - /usr/lib/x86_64-linux-gnu/xtables/**
    - /usr/lib/llvm-19/bin/clang
    - /usr/share/iproute2/**
  certificates: true
  programs:
    /cni/loopback: cni-plugins/loopback
    /opt/cni/bin/cilium-cni: cilium/cilium-cni
    /usr/bin/cilium-agent: cilium/cilium-agent
    /usr/bin/cilium-dbg: cilium/cilium-dbg
    /usr/bin/cilium-health: cilium/cilium-health
    /usr/bin/cilium-health-responder: cilium/cilium-health-responder
    /usr/bin/cilium-mount: cilium/cilium-mount
    /usr/bin/cilium-sysctlfix: cilium/cilium-sysctlfix
  copy:
    /cni-uninstall.sh: cilium/plugins/cilium-cni/cni-uninstall.sh
    /init-container.sh: cilium/images/cilium/init-container.sh
    /install-plugin.sh: cilium/plugins/cilium-cni/install-plugin.sh
    /var/lib/cilium/bpf: cilium/bpf
  links:
    /usr/bin/cilium: cilium-dbg
    /usr/bin/clang: /usr/lib/llvm-19/bin/clang
    /var/run: /run
  dirs: {/run: 0o755, /tmp: 0o1777, /home/cilium: 0o755}
  env: [INITSYSTEM=SYSTEMD]
  workingDir: /home/cilium

cilium-operator:
  version: cilium
  tag: $version-$hash
  programs: {/usr/bin/cilium-operator-generic: cilium/cilium-operator-generic}
  certificates: true
  dirs: {/tmp: 0o1777}

components:
  kube-proxy:
    like: kubernetes
    programs: {kube-proxy: cmd/kube-proxy}

sets:
  kube-proxy: [conntrack, ipset, iptables, kmod, netbase, nftables]

containers:
  kube-proxy:
    # kubeadm gives it the control plane's tag.
    tagWith: kubernetes
    packages: kube-proxy
    keep:
      - /{bin,sbin,lib,lib64}
      - /etc/{protocols,services}
      - /usr/sbin/{conntrack,ipset,modprobe,nft}
      - /usr/sbin/ip{,6}tables{,-save,-restore}
      - /usr/lib/x86_64-linux-gnu/xtables/**
    programs: {/usr/local/bin/kube-proxy: kube-proxy/kube-proxy}
    links: {/var/run: /run}
    dirs: {/run: 0o755, /tmp: 0o1777}

root:
  # kube-proxy sizes the table before it writes a rule that would load this.
  modules: [nf_conntrack]

# For all three modes, since the cluster file chooses one.
kernel:
  [DUMMY, IP_SET, IP_VS, IP_VS_IPV6, IP_VS_NFCT, IP_VS_RR, NETFILTER_XT_MATCH_COMMENT, NETFILTER_XT_MATCH_CONNTRACK,
   NETFILTER_XT_MATCH_RECENT, NETFILTER_XT_MATCH_STATISTIC, NETFILTER_XT_NAT, NETFILTER_XT_TARGET_MASQUERADE,
   NF_CONNTRACK, NF_CT_NETLINK, NF_TABLES, NFT_COMPAT, NFT_CT, NFT_FIB_IPV4, NFT_FIB_IPV6, NFT_MASQ, NFT_NAT, NFT_NUMGEN, NFT_REJECT]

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
      - /usr/lib/$triple/xtables/**
    programs: {/usr/local/bin/kube-proxy: kube-proxy/kube-proxy}
    links: {/var/run: /run}
    dirs: {/run: 0o755, /tmp: 0o1777}

root:
  # kube-proxy sizes the table before it writes a rule that would load this.
  modules: [nf_conntrack]
  spareModules: [dummy, ip_vs, ip_vs_lc, ip_vs_mh, ip_vs_rr, ip_vs_sh, ip_vs_wlc, ip_vs_wrr]

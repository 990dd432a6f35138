needs: [bridge]

# kube-network-policies has the kernel queue each new connection's first packet to it.
kernel: [NETFILTER_NETLINK_QUEUE, NF_TABLES_INET, NFT_COMPAT, NFT_CT, NFT_QUEUE, VXLAN]

components:
  flannel:
    module: github.com/flannel-io/flannel
    version: v0.28.11
    programs: {flanneld: ., install-conf: cmd/install_conf}
    # These backends need strongSwan, a cloud's SDK and a C compiler.
    omit: [pkg/backend/ipsec, pkg/backend/tencentvpc, pkg/backend/udp]
    tags: [grpcnotrace]
    stamps:
      github.com/flannel-io/flannel/pkg/version.Version: $version
    files:
      - chart/kube-flannel/{Chart,values}.yaml
      - chart/kube-flannel/templates/*

  flannel-start:
    like: flannel
    main: flannel-start
    programs: {flannel-start: .}

  flannel-cni:
    like: flannel
    main: flannel-cni
    programs: {flannel-cni: .}

  kube-network-policies:
    module: sigs.k8s.io/kube-network-policies
    version: v0.8.0
    programs: {netpol: cmd}

sets:
  flannel: [coreutils, iptables, netbase]

containers:
  # The chart names the programs by these paths. One image serves for both of its own.
  flannel:
    version: flannel
    tag: $version-$hash
    packages: flannel
    keep:
      - /{bin,sbin,lib,lib64}
      - /etc/{protocols,services}
      - /usr/bin/cp
      - /usr/sbin/ip{,6}tables{,-save,-restore}
      - /usr/lib/$triple/xtables/**
    programs:
      /flannel: flannel-cni/flannel-cni
      /opt/bin/flanneld: flannel-start/flannel-start
      /opt/bin/install-conf: flannel/install-conf
      /usr/bin/flanneld: flannel/flanneld
    links: {/var/run: /run}
    dirs: {/run: 0o755, /tmp: 0o1777}

  kube-network-policies:
    version: kube-network-policies
    tag: $version-$hash
    programs: {/bin/netpol: kube-network-policies/netpol}

root:
  copy:
    /usr/share/imgctl/charts/flannel: flannel/chart/kube-flannel
  modules: [vxlan]
  spareModules: [nfnetlink_queue, nft_queue, wireguard]

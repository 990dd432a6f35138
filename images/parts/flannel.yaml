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

  cni-bridge:
    like: cni-plugins
    programs:
      bridge: plugins/main/bridge
      host-local: plugins/ipam/host-local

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
      - /usr/lib/x86_64-linux-gnu/xtables/**
    programs:
      /flannel: flannel-cni/flannel-cni
      /opt/bin/flanneld: flannel-start/flannel-start
      /opt/bin/install-conf: flannel/install-conf
      /usr/bin/flanneld: flannel/flanneld
    links: {/var/run: /run}
    dirs: {/run: 0o755, /tmp: 0o1777}

root:
  programs:
    /usr/lib/cni/bridge: cni-bridge/bridge
    /usr/lib/cni/host-local: cni-bridge/host-local
  copy:
    /usr/share/imgctl/charts/flannel: flannel/chart/kube-flannel
  modules: [vxlan]

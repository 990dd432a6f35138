# From Cilium's system requirements. L2 announcements and BGP need nothing further.
kernel:
  [BPF, BPF_EVENTS, BPF_JIT, BPF_SYSCALL, CGROUP_BPF, CGROUPS, CRYPTO_SHA1, DEBUG_INFO_BTF, FIB_RULES, GENEVE,
   IP_SET, IP_SET_HASH_IP, NET_CLS_ACT, NET_CLS_BPF, NET_SCH_INGRESS, NETFILTER_XT_MATCH_ADDRTYPE,
   NETFILTER_XT_MATCH_COMMENT, NETFILTER_XT_MATCH_MARK, NETFILTER_XT_MATCH_SOCKET, NETFILTER_XT_SET,
   NETFILTER_XT_TARGET_CT, NETFILTER_XT_TARGET_TPROXY, NFT_COMPAT, PERF_EVENTS, SCHEDSTATS, VETH, VXLAN, WIREGUARD]

components:
  cilium:
    module: github.com/cilium/cilium
    version: v1.20.5
    programs:
      cilium-agent: daemon
      cilium-cni: plugins/cilium-cni
      cilium-dbg: cilium-dbg
      cilium-health: cilium-health
      cilium-health-responder: cilium-health/responder
      cilium-mount: tools/mount
      cilium-operator-generic: operator
      cilium-sysctlfix: tools/sysctlfix
    wrappers: {cilium: [cilium-agent, cilium-dbg, cilium-operator-generic]}
    tags: [osusergo, ipam_provider_operator]
    stamps:
      # Cilium reads its version only when a revision and a date follow it.
      github.com/cilium/cilium/pkg/version.ciliumVersion: $number imgctl 1970-01-01T00:00:00Z
    schema: install/kubernetes/cilium/values.schema.json
    files:
      - bpf/*.{c,h}
      - bpf/{include,lib}/**
      - images/cilium/init-container.sh
      - install/kubernetes/cilium/**
      - pkg/k8s/apis/cilium.io/client/crds/*/*.yaml
      - plugins/cilium-cni/*.sh

sets:
  cilium: [bash, bpftool, clang-19, coreutils, dash, findutils, grep, iproute2, ipset, iptables, kmod, mount, netbase, sed, util-linux]

containers:
  cilium:
    names: [cilium, cilium-operator]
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
      - /usr/lib/$triple/xtables/**
      - /usr/lib/llvm-19/bin/clang
      - /usr/share/iproute2/**
    certificates: true
    programs:
      /cni/loopback: cni-plugins/loopback
      /opt/cni/bin/cilium-cni: cilium/cilium-cni
      /usr/bin/cilium-agent: cilium/cilium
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
      /usr/bin/cilium: cilium-agent
      /usr/bin/cilium-dbg: cilium-agent
      /usr/bin/cilium-operator-generic: cilium-agent
      /usr/bin/clang: /usr/lib/llvm-19/bin/clang
      /var/run: /run
    dirs: {/run: 0o755, /tmp: 0o1777, /home/cilium: 0o755}
    env: [INITSYSTEM=SYSTEMD]
    workingDir: /home/cilium

root:
  copy:
    /usr/share/imgctl/charts/cilium: cilium/install/kubernetes/cilium
    /usr/share/imgctl/crds/cilium: cilium/pkg/k8s/apis/cilium.io/client/crds
  spareModules: [geneve, vxlan, wireguard]

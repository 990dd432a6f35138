# The programs that are compiled from Go modules. `imgctl lock` starts from these versions.
#
# like:     another component, whose module, version, tags and stamps this one shares.
# programs: output name to package in the module; "." with `main` is the package in _programs.
# wrappers: packages in _programs that import only what `programs` do, and so need no pin of their own.
#           Each lists the programs that it takes the place of.
# omit:     packages that the module's own main.go imports only to register them, and is compiled without.
# standIns: modules that a package in _programs takes the place of, since not every proxy serves them.
# stamps:   variables to set at link time. $version is v1.2.3; $number, $major and $minor are parts of it.
# files:    what images need from the module besides programs.
# catalog:  the programs whose flags a lock lists. The package _programs/COMPONENT-catalog reports them.
# schema:   the module's file with its Helm chart's schema, whose values a lock lists.
go: go1.27.3

# The patch of each earlier minor that a profile may ask for.
olderKubernetes: [v1.35.4]

components:
  kubernetes:
    module: k8s.io/kubernetes
    version: v1.36.3
    main: kubernetes
    programs: {kubernetes: .}
    wrappers: {kubernetes-node: []}
    catalog: [kube-apiserver, kube-controller-manager, kube-proxy, kube-scheduler, kubelet]
    tags: [selinux, notest, grpcnotrace]
    stamps:
      k8s.io/component-base/version.gitVersion: $version
      k8s.io/component-base/version.gitMajor: $major
      k8s.io/component-base/version.gitMinor: $minor
      k8s.io/component-base/version.gitCommit: ""
      k8s.io/component-base/version.gitTreeState: archive
      k8s.io/client-go/pkg/version.gitVersion: $version
      k8s.io/client-go/pkg/version.gitMajor: $major
      k8s.io/client-go/pkg/version.gitMinor: $minor
      k8s.io/client-go/pkg/version.gitCommit: ""
      k8s.io/client-go/pkg/version.gitTreeState: archive

  containerd:
    module: github.com/containerd/containerd/v2
    version: v2.4.2
    programs:
      containerd: cmd/containerd
      containerd-shim-runc-v2: cmd/containerd-shim-runc-v2
      ctr: cmd/ctr
    tags: [no_btrfs, no_devmapper, no_zfs, no_tracing, urfave_cli_no_docs, grpcnotrace]
    stamps:
      github.com/containerd/containerd/v2/version.Version: $number

  crictl:
    module: sigs.k8s.io/cri-tools
    version: v1.37.0
    programs: {crictl: cmd/crictl}
    stamps:
      sigs.k8s.io/cri-tools/pkg/version.Version: $version

  cni-plugins:
    module: github.com/containernetworking/plugins
    version: v1.10.0
    programs:
      loopback: plugins/main/loopback
      portmap: plugins/meta/portmap
    stamps:
      github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion: $version

  etcd:
    module: go.etcd.io/etcd/server/v3
    version: v3.6.17
    programs: {etcd: .}
    catalog: [etcd]

  etcdutl:
    module: go.etcd.io/etcd/etcdutl/v3
    version: v3.6.17
    programs: {etcdutl: .}

  coredns:
    module: github.com/coredns/coredns
    version: v1.14.3
    main: coredns
    programs: {coredns: .}
    tags: [grpcnotrace]

  helm:
    module: helm.sh/helm/v4
    version: v4.3.2
    programs: {helm: cmd/helm}
    stamps:
      helm.sh/helm/v4/internal/version.version: $version

  ignition:
    module: github.com/coreos/ignition/v2
    version: v2.24.0
    programs: {ignition: internal}
    cgo: true
    standIns: {github.com/coreos/go-json: json-positions}
    stamps:
      github.com/coreos/ignition/v2/internal/version.Raw: $version
      github.com/coreos/ignition/v2/internal/distro.selinuxRelabel: "false"
      github.com/coreos/ignition/v2/internal/distro.writeAuthorizedKeysFragment: "false"

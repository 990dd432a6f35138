package cluster

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAKubeletsFlagIsCheckedAsTheFieldThatItOverrides(t *testing.T) {
	flags := func(args string) string { return argsOf("kubelet", args) }
	both := func(args, fields string) string {
		return "components: {kubelet: {args: {" + args + "}, config: {" + fields + "}}}"
	}
	wantOneFault(t, map[string]string{
		flags("cgroup-driver: cgroups"):                                       "args.cgroup-driver: must be systemd or",
		flags("read-only-port: 70000"):                                        "args.read-only-port: must be from 0 to 65535",
		flags("kube-reserved: 'cpu=1,memory=1GB'"):                            "args.kube-reserved: memory: must be an amount",
		flags("eviction-hard: memory.available=1Gi"):                          "args.eviction-hard: must be KEY<VALUE pairs",
		flags("eviction-soft: memory.available<1Gi"):                          `args.eviction-soft: "memory.available": has no grace period`,
		flags("allowed-unsafe-sysctls: 'net.*,vm.swappiness'"):                "args.allowed-unsafe-sysctls: a pod can have only",
		both("image-gc-low-threshold: 70", "imageGCHighThresholdPercent: 60"): "args.image-gc-low-threshold: the low threshold, 70",
		both("serialize-image-pulls: true", "maxParallelImagePulls: 3"):       "config.maxParallelImagePulls: contradicts",

		kubeletConfig("imageGCHighThresholdPercent: 82") + "\npools: {p: {" + flags("image-gc-low-threshold: 83") + "}}": ":6: pools.p.components.kubelet.args.image-gc-low",
	})
	wantValid(t, []string{
		both("image-gc-high-threshold: 90", "imageGCHighThresholdPercent: 60"),
		both("eviction-soft: memory.available<1Gi", "evictionSoftGracePeriod: {memory.available: 1m}"),
		flags("eviction-hard: ['memory.available<200Mi', 'nodefs.available<5%'], kube-reserved: 'cpu=100m,memory=1Gi'"),
	})
	wantWarning(t, flags("kube-reserved: cpu=100"), "whole CPUs")
}

func TestTheKubeletsFieldsAreCheckedAgainstTheLocksWordsAndGates(t *testing.T) {
	const quota = "config: {cpuCFSQuotaPeriod: 50ms}"
	wantOneFault(t, map[string]string{
		kubeletConfig("tlsMinVersion: TLS1.3"):                                                                     "VersionTLS13",
		kubeletConfig("tlsCipherSuites: [AES]"):                                                                    "no such name",
		kubeletConfig("memoryReservationPolicy: TieredReservation"):                                                "needs the feature gate MemoryQoS",
		"components: {kubelet: {featureGates: {GracefulNodeShutdown: false}, config: {shutdownGracePeriod: 30s}}}": "needs the feature gate GracefulNodeShutdown",
	})
	wantValid(t, []string{
		kubeletConfig("shutdownGracePeriod: 30s, tlsMinVersion: VersionTLS13"),
		"components: {kubelet: {featureGates: {CustomCPUCFSQuotaPeriod: true}, " + quota + "}}",
	})
}

func TestAFileThatASettingNamesMustComeFromSomewhere(t *testing.T) {
	const (
		lacking   = "nothing puts on the node"
		provider  = "image-credential-provider-config: /etc/site/a, image-credential-provider-bin-dir: "
		carried   = "components:\n  etcd: {files: {source: a.bu, path: /etc/dns}}\n  kubelet: {config: {resolvConf: /etc/dns}}\n"
		butane    = butaneHead + "storage: {files: [{path: /etc/site/a}, {path: /opt/providers/ecr}], links: [{path: /etc/to, target: /var/x}]}"
		withFiles = "butane: a.bu\n"
	)
	resolvConf := func(path string) string { return kubeletConfig("resolvConf: " + path) }
	wantOneFault(t, map[string]string{
		resolvConf("/etc/site/a"):                                              "config.resolvConf: names a file that " + lacking,
		resolvConf("resolv.conf"):                                              lacking,
		withFiles + resolvConf("/etc/site/b"):                                  lacking,
		argsOf("kubelet", "resolv-conf: /etc/site/a"):                          "args.resolv-conf: ",
		withFiles + argsOf("kubelet", provider+"/opt/other"):                   "args.image-credential-provider-bin-dir: ",
		withFiles + argsOf("kubelet", provider+"''"):                           "needs image-credential-provider-bin-dir",
		argsOf("apiServer", "token-auth-file: /etc/kubernetes/pki/tokens.csv"): "or with components.apiServer.files",
		argsOf("etcd", "client-crl-file: /etc/kubernetes/pki/etcd/crl.pem"):    "or with components.etcd.files",
		carried + "nodes: {name: w, role: worker}":                             lacking,

		resolvConf("/etc/site/a") + "\nnodes: [{name: a, role: worker, butane: a.bu}, {name: b, role: worker}]": lacking,
	}, "a.bu", butane)
	wantValid(t, []string{
		resolvConf("''"), resolvConf("/etc/resolv.conf"), resolvConf("/run/dns/resolv.conf"),
		withFiles + resolvConf("/etc/site/a"), withFiles + resolvConf("/etc/to/resolv.conf"),
		withFiles + argsOf("kubelet", provider+"/var/opt/providers"),
		argsOf("controllerManager", "cluster-signing-kubelet-client-cert-file: /etc/kubernetes/pki/ca.crt"),
		argsOf("apiServer", "kubelet-certificate-authority: /etc/ssl/certs/ca-certificates.crt"),
		"components: {apiServer: {args: {token-auth-file: /etc/kubernetes/pki/t.csv}, files: {source: a.bu, path: /etc/kubernetes/pki/t.csv}}}",
		resolvConf("/etc/site/a") + "\nnodes: {name: a, role: worker, butane: a.bu}",
		carried + "nodes: {name: c, role: control-plane}",
	}, "a.bu", butane)
}

func TestAProfilesFilesCountAsTheImages(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a"), "")
	write(t, filepath.Join(dir, "p.yaml"), "apiVersion: imgctl/v1\nkind: Profile\nname: own\nextends: cilium-kpr\nfiles: {source: a, path: /etc/site/dns}\n")
	load := func(text string) error {
		_, err := Load(write(t, filepath.Join(dir, FileName), strings.Replace(head, "cilium-kpr", "p.yaml", 1)+text))
		return err
	}
	carry := func(path string) string { return "components: {etcd: {files: {source: a, path: " + path + "}}}" }
	for _, text := range []string{kubeletConfig("resolvConf: /etc/site/dns"), carry("/etc/site/other")} {
		if err := load(text); err != nil {
			t.Error(err)
		}
	}
	for _, path := range []string{"/etc/site/dns", "/etc/site/dns/a", "/etc/site"} {
		wantInvalid(t, load(carry(path)), "would replace the image's own /etc/site")
	}
}

func TestLoadProfileLeavesOutOnlyWhatNeedsTheLock(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "p.yaml"), "apiVersion: imgctl/v1\nkind: Profile\nname: own\nextends: flannel\n")
	write(t, filepath.Join(dir, "p.lock"), "damaged")
	write(t, filepath.Join(dir, "a.bu"), butaneHead+"storage: {filesystems: [{device: /dev/vdb, format: swap, with_mount_unit: true}]}")
	text := strings.Replace(head, "cilium-kpr", "p.yaml", 1) + `butane: a.bu
kubeProxy: {config: {conntrack: {min: 1}}}
components:
  apiServer: {args: {token-auth-file: /etc/t}, files: {source: a.bu, path: /etc/t}}
  kubelet: {args: {max-pods: 5}, config: {failSwapOn: false, resolvConf: /etc/resolv.conf}}
`
	path := write(t, filepath.Join(dir, FileName), text)
	_, err := Load(path)
	wantInvalid(t, err, "p.lock")
	if p, err := LoadProfile(path); err != nil || p.Name != "own" {
		t.Errorf("got %v, %v", p, err)
	}
	_, err = LoadProfile(write(t, path, text+"cni: {provider: cilium}\n"))
	wantInvalid(t, err, "holds no cilium")
}

func TestAnAuditPolicyThatStopsTheAPIServerIsRefused(t *testing.T) {
	const text = "components: {apiServer: {args: {audit-policy-file: /etc/a}, files: {source: a, path: /etc/a}}}"
	const header = "apiVersion: audit.k8s.io/v1\nkind: Policy\n"
	for policy, want := range map[string]string{
		"":                                    "no rules",
		header + "rules: []":                  "no rules",
		header + "rules: S3CRET":              "in YAML or JSON",
		header + "rules: [{level: metadata}]": "rules[0].level must be",
		"rules: [{level: None}]":              "apiVersion: audit.k8s.io/v1",
		header + "rules: [{level: None, omitStages: [Received]}]": "omitStages",
	} {
		wantOneFault(t, map[string]string{text: want}, "a", policy)
	}
	wantValid(t, []string{text}, "a", header+"omitStages: [RequestReceived]\nrules: [{level: Metadata}]")
}

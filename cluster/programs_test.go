package cluster

import (
	"strings"
	"testing"
)

func wantValid(t *testing.T, texts []string, beside ...string) {
	t.Helper()
	for _, text := range texts {
		if _, err := loadText(t, head+text+"\n", beside...); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
}

func wantWarning(t *testing.T, text, want string) {
	t.Helper()
	if c, err := loadText(t, head+text); err != nil {
		t.Error(err)
	} else if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0].Problem, want) {
		t.Errorf("%s: got %v, want %q", text, c.Warnings, want)
	}
}

func argsOf(component, args string) string {
	return "components: {" + component + ": {args: {" + args + "}}}"
}

func kubeletConfig(fields string) string { return "components: {kubelet: {config: {" + fields + "}}}" }

func TestLeaderElectionPeriodsMustFitEachOther(t *testing.T) {
	for _, name := range []string{"controllerManager", "scheduler"} {
		wantOneFault(t, map[string]string{
			argsOf(name, "leader-elect-lease-duration: 10s"): "renewal deadline, 10s",
			argsOf(name, "leader-elect-renew-deadline: 60s"): "the lease, 45s",
			argsOf(name, "leader-elect-renew-deadline: 2s"):  "retry period, 2s",
			argsOf(name, "leader-elect-retry-period: 0s"):    "longer than 0s",
		})
		wantValid(t, []string{argsOf(name, "leader-elect-lease-duration: 15s"), argsOf(name, "leader-elect: false, leader-elect-renew-deadline: 60s")})
	}
}

func TestControlPlaneFlagsThatStopAProgramAreRefused(t *testing.T) {
	api := func(args string) string { return argsOf("apiServer", args) }
	wantOneFault(t, map[string]string{
		api("oidc-issuer-url: 'https://a'"):                                            "needs both",
		api("oidc-groups-claim: groups"):                                               "needs both",
		api("oidc-issuer-url: 'http://a', oidc-client-id: a"):                          "an https URL",
		api("oidc-issuer-url: 'https://u:S3CRET@a', oidc-client-id: a"):                "with a login",
		api("authorization-mode: 'Node,RBAC,Webhook'"):                                 "needs authorization-webhook-config-file",
		api("audit-log-maxbackup: -1"):                                                 "0 or more",
		api("enable-admission-plugins: AlwaysPullImages"):                              "in no registry",
		api("enable-admission-plugins: NodeRestrictions"):                              "did you mean NodeRestriction?",
		api("enable-admission-plugins: Priority, disable-admission-plugins: Priority"): "keep one",
		api("tls-min-version: TLS1.3"):                                                 "VersionTLS13",
		api("tls-cipher-suites: ECDHE-RSA-AES128"):                                     "no such name",
		api("tls-sni-cert-key: '/etc/a.crt,/etc/a.key:a.example'"):                     "the pod does not have",
		api("tls-sni-cert-key: /etc/a.crt"):                                            "CERTIFICATE,KEY",
		api("service-node-port-range: 65500+100"):                                      "a range of ports",
		argsOf("etcd", "tls-min-version: VersionTLS13"):                                "TLS1.2 or TLS1.3",
		argsOf("etcd", "cipher-suites: AES"):                                           "no such name",
		argsOf("etcd", "heartbeat-interval: 201"):                                      "at least 5 times",
		argsOf("etcd", "listen-metrics-urls: '0.0.0.0:2381'"):                          "with a scheme",
		"components: {etcd: {resources: {requests: {cpu: 250}}}}":                      "250m",
		"components: {etcd: {resources: {limits: {memory: 10Mi}}}}":                    "killed as it starts",
	})
	wantValid(t, []string{
		api("service-node-port-range: 30000+100, tls-min-version: VersionTLS13, enable-admission-plugins: 'Priority, DenyServiceExternalIPs'"),
		api("oidc-issuer-url: 'https://a:8443/realms/b@c', oidc-client-id: a"),
		argsOf("etcd", "heartbeat-interval: 200, listen-metrics-urls: 'http://[::]:2381', cipher-suites: TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"),
	})
	wantWarning(t, api("authorization-mode: 'AlwaysDeny,Node,RBAC'"), "denies nothing")
}

func TestPairsWrittenAsAMapAreToldTheirForm(t *testing.T) {
	_, err := loadText(t, head+argsOf("apiServer", "runtime-config: {api/alpha: true}"))
	wantInvalid(t, err, `runtime-config: "KEY=VALUE,KEY=VALUE"`)
}

func TestKubeletFieldsFollowTheKubeletsOwnValidation(t *testing.T) {
	cases := map[string]string{}
	for fields, want := range map[string]string{
		"evictionHard: {memory.available: 0}":       "write 0%",
		"authorization: {mode: webhook}":            "Webhook or",
		"memorySwap: {swapBehavior: UnlimitedSwap}": "LimitedSwap",
		"reservedSystemCPUs: 0-":                    "a list of CPUs",
		"podLogsDir: logs":                          "absolute path",
		"logging: {format: yaml}":                   "text or json",
		"allowedUnsafeSysctls: [vm.swappiness]":     "/etc/sysctl.d",
		"cgroupsPerQOS: false":                      "[none]",
		"imageMaximumGCAge: 1m":                     "which is 2m0s",
		"memoryManagerPolicy: Static":               "needs reservedMemory",
		"reservedMemory: {limits: {cpu: 1}}":        "takes memory",
		"nodeLeaseDurationSeconds: -1":              "must be from 0",
		"userNamespaces: {idsPerPod: 1000}":         "multiple of 65536",
		"staticPodURL: 'https://u:S3CRET/x@a/pods'": "with a login",
	} {
		cases[kubeletConfig(fields)] = want
	}
	wantOneFault(t, cases)
	wantValid(t, []string{
		kubeletConfig("evictionHard: {memory.available: 0%}, reservedSystemCPUs: '0-1,4', allowedUnsafeSysctls: ['net.*', 'kernel.msg*', net.ipv4.tcp_rmem]"),
		kubeletConfig("cgroupsPerQOS: false, enforceNodeAllocatable: [none], imageMaximumGCAge: 1m, imageMinimumGCAge: 30s"),
	})
}

func TestComponentFilesSpareTheImage(t *testing.T) {
	cases := map[string]string{}
	for _, path := range []string{"/etc/passwd", "/etc/passwd/a", "/etc/ssh", "/etc/containerd/config.toml"} {
		cases["components: {etcd: {files: {source: a, path: "+path+"}}}"] = "etcd.files[0].path"
	}
	wantOneFault(t, cases, "a", "")
}

func TestAFileInSecretsIsCheckedWhenItIsRead(t *testing.T) {
	const text = "components: {scheduler: {files: {source: secrets/a, path: /etc/a}, args: {config: /etc/a}}}"
	_, err := ignitionOf(withSecrets(t, text, "secrets/a", ""))
	wantInvalid(t, err, "files[0].source", "clientConnection.kubeconfig")
	if _, err := ignitionOf(withSecrets(t, text, "secrets/a", "clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}")); err != nil {
		t.Error(err)
	}
}

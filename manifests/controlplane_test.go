package manifests

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// expectFlags compares the flags that want names. nil is for one that must be absent.
func expectFlags(t *testing.T, got, want flags) {
	t.Helper()
	for name, values := range want {
		if !slices.Equal(got[name], values) {
			t.Errorf("--%s: got %q, want %q", name, got[name], values)
		}
	}
}

func TestEveryDefaultFlagCanBeOverridden(t *testing.T) {
	config := testNode(t).Config
	for user, render := range map[*nodeconfig.Component]func(nodeconfig.Config) flags{
		&config.Components.APIServer: apiServerFlags, &config.Components.ControllerManager: controllerManagerFlags,
		&config.Components.Scheduler: schedulerFlags, &config.Components.Etcd: etcdFlags,
	} {
		for name := range render(config) {
			if name != "feature-gates" && name != "enable-admission-plugins" {
				user.Args = flags{name: {"second", "first"}}
				expectFlags(t, render(config), user.Args)
			}
		}
	}
}

func TestGatesMergeOneByOne(t *testing.T) {
	config := testNode(t).Config
	config.Components.Etcd.FeatureGates = map[string]bool{"CompactHashCheck": true}
	expectFlags(t, etcdFlags(config), flags{"feature-gates": {"CompactHashCheck=true,InitialCorruptCheck=true"}})
	config.Components.Etcd.FeatureGates = map[string]bool{"InitialCorruptCheck": false}
	expectFlags(t, etcdFlags(config), flags{"feature-gates": {"InitialCorruptCheck=false"}})
	expectFlags(t, schedulerFlags(config), flags{"feature-gates": nil})
}

func TestDefaultsGiveWayToFlagsThatTheyWouldClashWith(t *testing.T) {
	config := testNode(t).Config
	config.Components.APIServer.Args = flags{"authorization-config": {"/etc/kubernetes/authz.yaml"}}
	config.Components.Scheduler.Args = flags{"leader-elect-lease-duration": {"15s"}}
	config.Components.Etcd.Args = flags{"tls-min-version": {"TLS1.3"}}
	expectFlags(t, apiServerFlags(config), flags{"authorization-mode": nil})
	expectFlags(t, schedulerFlags(config), flags{"leader-elect-renew-deadline": nil})
	expectFlags(t, etcdFlags(config), flags{"cipher-suites": nil})
}

func TestNodeRestrictionStaysUnlessDisabled(t *testing.T) {
	config := testNode(t).Config
	config.Components.APIServer.Args = flags{"enable-admission-plugins": {"AlwaysPullImages"}}
	expectFlags(t, apiServerFlags(config), flags{"enable-admission-plugins": {"NodeRestriction,AlwaysPullImages"}})
	config.Components.APIServer.Args = flags{"disable-admission-plugins": {"NodeRestriction"}}
	expectFlags(t, apiServerFlags(config), flags{"enable-admission-plugins": {""}})
}

func TestKubernetesExpandsNothingInFlags(t *testing.T) {
	n := testNode(t)
	n.Config.Components.Scheduler.Args = flags{"a": {"$(HOME) $$"}}
	expect(t, n, map[string]string{"cluster.scheduler.extraArgs[0].value": "$$(HOME) $$$$"})
}

func TestProxyReachesOnlyComponentsThatOptIn(t *testing.T) {
	n := testNode(t)
	n.Config.Proxy = nodeconfig.Proxy{HTTPS: "http://proxy.example.com:3128", NoProxy: []string{"localhost"}}
	n.Secrets.HTTPSProxy = nodeconfig.Login{User: "ann", Password: "hunter2"}
	holders := func(text string) (paths []string) {
		for path, file := range filesOf(t, n) {
			if strings.Contains(string(file.Data), text) && file.Mode == 0o600 {
				paths = append(paths, path)
			} else if strings.Contains(string(file.Data), text) {
				t.Errorf("%s holds %s and has mode %s", path, text, file.Mode)
			}
		}
		return paths
	}
	if got := holders("proxy.example.com"); len(got) > 0 {
		t.Errorf("the proxy is in %s", got)
	}
	n.Config.Components.APIServer.UseProxy = true
	for _, text := range []string{"proxy.example.com", "hunter2", "localhost,192.0.2.21"} {
		if got := holders(text); !slices.Equal(got, []string{PatchesDir + "/kube-apiserver_node.yaml"}) {
			t.Errorf("%s is in %s", text, got)
		}
	}
}

func TestComponentFilesAreMountedReadOnly(t *testing.T) {
	n, path := testNode(t), "/etc/kubernetes/ca.pem"
	n.Config.Components.Scheduler.Files, n.Config.Components.Etcd.Files = []string{path}, []string{path}
	if _, err := Files(n); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a file without content: got %v", err)
	}
	n.Secrets.Files = map[string][]byte{path: []byte("text")}
	if file := filesOf(t, n)[path]; string(file.Data) != "text" || file.Mode != 0o600 {
		t.Errorf("got %+v", file)
	}
	expect(t, n, map[string]string{
		"cluster.scheduler.extraVolumes":          "[{hostPath: " + path + ", mountPath: " + path + ", name: file-0, pathType: File, readOnly: true}]",
		"etcdPod.spec.containers[0].volumeMounts": "[{mountPath: " + path + ", name: file-0, readOnly: true}]",
		"etcdPod.spec.volumes[0].hostPath.path":   path,
	})
}

func TestAuditLogStaysOnTheNode(t *testing.T) {
	for log, want := range map[string]string{"/var/log/api/a.log": "/var/log/api", "/logs/a.log": auditLogDir, "-": "", "": "", "/dev/stdout": ""} {
		var got string
		for _, mount := range auditLogMount(log) {
			got = mount.HostPath
		}
		if got != want {
			t.Errorf("%q is kept in %q, want %q", log, got, want)
		}
	}
}

func TestSecretsAreEncrypted(t *testing.T) {
	n := testNode(t)
	expect(t, n, map[string]string{
		"encryption.resources[0].resources":                             "[secrets]",
		"encryption.resources[0].providers[0].secretbox.keys[0].secret": "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=",
	})
	n.EncryptionKey = nil
	if _, err := Files(n); err == nil {
		t.Error("a control plane without a key was rendered")
	}
}

func TestTheUsersPolicyAndKeysReplaceOurs(t *testing.T) {
	n := testNode(t)
	n.Config.Components.APIServer.Args = flags{"audit-policy-file": {"/etc/a.yaml"}, "encryption-provider-config": {"/etc/e.yaml"}}
	for path, file := range filesOf(t, n) {
		if text := path + string(file.Data); strings.Contains(text, auditPolicyPath) || strings.Contains(text, EncryptionConfigPath) {
			t.Errorf("%s still has ours", path)
		}
	}
}

func TestRequestsNeverExceedLimits(t *testing.T) {
	n := testNode(t)
	n.Config.Components.APIServer.Resources.Limits = map[string]string{"cpu": "2", "memory": "400Mi"}
	n.Config.Components.Etcd.Resources.Requests = map[string]string{"memory": "1Gi"}
	expect(t, n, map[string]string{
		"apiPod.spec.containers[0].resources":  "{limits: {cpu: 2, memory: 400Mi}, requests: {cpu: 250m, memory: 400Mi}}",
		"etcdPod.spec.containers[0].resources": "{requests: {cpu: 100m, memory: 1Gi}}",
	})
}

func TestBakedPatchesComeFirst(t *testing.T) {
	paths := slices.Sorted(maps.Keys(filesOf(t, testNode(t))))
	if baked := slices.Index(paths, PatchesDir+"/etcd.yaml"); baked < 0 || baked > slices.Index(paths, PatchesDir+"/etcd_node.yaml") {
		t.Errorf("kubeadm reads them in this order: %s", paths)
	}
}

package manifests

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func rawFields(t *testing.T, text string) (f fields) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		t.Fatal(err)
	}
	return f
}

func withKubelet(t *testing.T, config string) Node {
	n := testNode(t)
	n.Config.Components.Kubelet.Config = rawFields(t, config)
	return n
}

func TestKubeletMapsMergeDeeply(t *testing.T) {
	n := withKubelet(t, `{"kubeReserved": {"memory": "1Gi"}, "evictionHard": {"nodefs.available": "1%"}, "authentication": {"webhook": {"cacheTTL": "1m"}},
		"tlsCipherSuites": ["one"], "podPidsLimit": 9007199254740993}`)
	n.Config.Components.Kubelet.FeatureGates = map[string]bool{"MemoryQoS": true}
	expect(t, n, map[string]string{
		"kubelet.kubeReserved":                    "{cpu: 80m, memory: 1Gi}",
		"kubelet.evictionHard.'nodefs.available'": "1%",
		"kubelet.evictionHard.'memory.available'": "100Mi",
		"kubelet.authentication":                  "{anonymous: {enabled: false}, webhook: {cacheTTL: 1m, enabled: true}}",
		"kubelet.tlsCipherSuites":                 "[one]",
		"kubelet.podPidsLimit":                    "9007199254740993",
		"kubelet.featureGates":                    "{MemoryQoS: true}",
	})
}

func TestTheFoundersKubeletSettingsReachNoOtherNode(t *testing.T) {
	uploaded := string(filesOf(t, withKubelet(t, `{"maxPods": 30}`))[UploadConfigPath].Data)
	if !strings.Contains(uploaded, "KubeletConfiguration") || strings.Contains(uploaded, "maxPods") || strings.Contains(uploaded, "Reserved") {
		t.Errorf("got:\n%s", uploaded)
	}
}

func TestKubeletDefaultsGiveWay(t *testing.T) {
	n := withKubelet(t, `{"serializeImagePulls": true, "serverTLSBootstrap": false}`)
	expect(t, n, map[string]string{"kubelet.maxParallelImagePulls": "1"})
	expectFlags(t, apiServerFlags(n.Config), flags{"kubelet-certificate-authority": nil})

	n = testNode(t)
	expect(t, n, map[string]string{"kubelet.serverTLSBootstrap": "true"})
	expectFlags(t, apiServerFlags(n.Config), flags{"kubelet-certificate-authority": {"/etc/kubernetes/pki/ca.crt"}})
	n.Config.Components.Kubelet.FeatureGates = map[string]bool{"RotateKubeletServerCertificate": false}
	expect(t, n, map[string]string{"kubelet.serverTLSBootstrap": "false"})
}

func TestReservationsScale(t *testing.T) {
	n := testNode(t)
	n.Capacity = Capacity{CPUs: 64, MemoryBytes: 256 << 30}
	expect(t, n, map[string]string{
		"kubelet.kubeReserved":                    "{cpu: 700m, memory: 3304Mi}",
		"kubelet.systemReserved":                  "{cpu: 360m, memory: 1024Mi}",
		"kubelet.evictionHard.'memory.available'": "500Mi",
	})
}

func TestTheSmallestMachineHoldsTheWholeControlPlane(t *testing.T) {
	// kubeadm accepts 1700 MiB, which is less than the kernel leaves of 2 GiB.
	cpu, memory := resource.MustParse("2"), resource.MustParse("1700Mi")
	r := reserve(Capacity{CPUs: 2, MemoryBytes: memory.Value()}, enforcement{})
	coreDNS, cilium := reserved{"100m", "70Mi"}, reserved{"100m", "10Mi"}
	takers := []reserved{r.KubeReserved, r.SystemReserved, {"0", r.EvictionHard["memory.available"]}, coreDNS, coreDNS, cilium}
	for _, pod := range staticPods(testNode(t).Config) {
		takers = append(takers, reserved{pod.cpu, pod.memory})
	}
	for _, taker := range takers {
		cpu.Sub(resource.MustParse(taker.CPU))
		memory.Sub(resource.MustParse(taker.Memory))
	}
	if cpu.MilliValue() < 500 || memory.Value() < 200<<20 {
		t.Errorf("only %s CPUs and %s are left", &cpu, &memory)
	}
}

func TestReservationsAreNotEnforcedByDefault(t *testing.T) {
	for path, file := range filesOf(t, testNode(t)) {
		if strings.HasPrefix(path, localUnitDir) || strings.Contains(string(file.Data), "ReservedCgroup") {
			t.Errorf("%s:\n%s", path, file.Data)
		}
	}
}

func TestEnforcedReservationsGetRealSlices(t *testing.T) {
	for config, slice := range map[string]string{
		`{"enforceNodeAllocatable": ["pods", "kube-reserved"]}`:                                              "kube.slice",
		`{"enforceNodeAllocatable": ["kube-reserved-compressible"], "kubeReservedCgroup": "/runtime.slice"}`: "runtime.slice",
	} {
		n := withKubelet(t, config)
		expect(t, n, map[string]string{"kubelet.kubeReservedCgroup": "/" + slice})
		files := filesOf(t, n)
		for name, want := range map[string]string{
			slice: "[Unit]", "kubelet.service.d/imgctl-slice.conf": "Slice=" + slice, "containerd.service.d/imgctl-slice.conf": "Slice=" + slice,
		} {
			if got := string(files[localUnitDir+name].Data); !strings.Contains(got, want) {
				t.Errorf("%s: %s holds %q", config, name, got)
			}
		}
	}
	expect(t, withKubelet(t, `{"enforceNodeAllocatable": ["system-reserved"]}`), map[string]string{
		"kubelet.systemReservedCgroup":  "/system.slice",
		"kubelet.systemReserved.memory": "512Mi",
	})
}

func TestReservationOnAServiceIsRefused(t *testing.T) {
	_, err := Files(withKubelet(t, `{"enforceNodeAllocatable": ["kube-reserved"], "kubeReservedCgroup": "/system.slice/kubelet.service"}`))
	if err == nil || !strings.Contains(err.Error(), "/kube.slice") {
		t.Errorf("got %v", err)
	}
}

func TestKubeletFlagsSurviveSystemd(t *testing.T) {
	n := testNode(t)
	n.Config.Components.Kubelet.Args = flags{"a": {`x y'"\$Z%n`}}
	if args, err := kubeletArgs(n); err != nil || args[0].Value != `x\ y\'\"\\$Z%n` {
		t.Errorf("got %v, %v", args, err)
	}
	n.Config.Components.Kubelet.Args = flags{"a": {"x\ny"}}
	if _, err := Files(n); err == nil || !strings.Contains(err.Error(), "components.kubelet.args.a ") {
		t.Errorf("a line break: got %v", err)
	}
}

func TestKubeletIsGivenOnlyLabelsThatItMaySet(t *testing.T) {
	n := testNode(t)
	restricted := map[string]string{"node-role.kubernetes.io/storage": "", "node-restriction.kubernetes.io/pci": "yes", "k8s.io/a": "b"}
	n.Config.Labels = map[string]string{"tier": "1", "notkubernetes.io/a": "2", "topology.kubernetes.io/zone": "z", "node.kubernetes.io/pool": "p"}
	maps.Copy(n.Config.Labels, restricted)
	expect(t, n, map[string]string{
		"init.nodeRegistration.kubeletExtraArgs[1].value": "node.kubernetes.io/pool=p,notkubernetes.io/a=2,tier=1,topology.kubernetes.io/zone=z",
	})
	if got := NodeLabels(n.Config); !maps.Equal(got, restricted) {
		t.Errorf("left to the control plane: %v", got)
	}
}

func TestProviderIDIsOnlyForAControllerAndGivesWay(t *testing.T) {
	n := testNode(t)
	n.ProviderID = "aws:///eu-west-1b/i-1"
	if patch := string(filesOf(t, n)[kubeletPatchPath].Data); strings.Contains(patch, "providerID") {
		t.Errorf("without a controller:\n%s", patch)
	}
	n.Config.CloudProvider = nodeconfig.CloudExternal
	expect(t, n, map[string]string{
		"kubelet.providerID":                 n.ProviderID,
		"cilium.operator.tolerations[0].key": UninitializedTaint,
	})
	if shared := string(filesOf(t, n)[UploadConfigPath].Data); strings.Contains(shared, n.ProviderID) {
		t.Errorf("every node would get the ID:\n%s", shared)
	}
	n.Config.Components.Kubelet.Config = rawFields(t, `{"providerID": "own://1"}`)
	expect(t, n, map[string]string{"kubelet.providerID": "own://1"})
}

func TestUnderAControllerTheNodeAsksForTheServingCertificate(t *testing.T) {
	for config, kubeletAsks := range map[string]string{`{}`: "false", `{"serverTLSBootstrap": true}`: "true"} {
		n := withKubelet(t, config)
		n.Config.CloudProvider = nodeconfig.CloudExternal
		expect(t, n, map[string]string{"kubelet.serverTLSBootstrap": kubeletAsks})
		expectFlags(t, apiServerFlags(n.Config), flags{"kubelet-certificate-authority": {"/etc/kubernetes/pki/ca.crt"}})
	}
}

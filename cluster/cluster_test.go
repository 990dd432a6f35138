package cluster

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const head = "apiVersion: imgctl/v1\nkind: Cluster\nname: prod\nprofile: cilium-kpr\n"

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// loadText loads a cluster file beside other files, each given as a name and a text.
func loadText(t *testing.T, text string, beside ...string) (*Cluster, error) {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(beside, 2) {
		write(t, filepath.Join(dir, file[0]), file[1])
	}
	return Load(write(t, filepath.Join(dir, FileName), text))
}

// resolved returns the selected settings of a cluster file, which is given without its head.
func resolved(t *testing.T, s Selector, text string, beside ...string) nodeconfig.Config {
	t.Helper()
	c, err := loadText(t, head+text, beside...)
	if err != nil {
		t.Fatal(err)
	}
	config, err := c.Resolve(s)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

var anyControlPlane = Selector{Role: nodeconfig.ControlPlane}

func wantJSON(t *testing.T, value any, want string) {
	t.Helper()
	if got, err := json.Marshal(value); err != nil || string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

// wantOneFault checks that each text, after the head, has one fault, which shows no secret.
func wantOneFault(t *testing.T, cases map[string]string, beside ...string) {
	t.Helper()
	for text, want := range cases {
		_, err := loadText(t, head+text+"\n", beside...)
		list, ok := errors.AsType[*yamlfile.Error](err)
		if !ok || len(list.Faults) != 1 || list.Faults[0].Line == 0 || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToUpper(err.Error()), "S3CRET") {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func nodeJSON(t *testing.T, text string) string {
	t.Helper()
	c, err := loadText(t, text)
	if err != nil {
		t.Fatal(err)
	}
	node, err := c.NodeConfig(nodeconfig.ControlPlane)
	data, encodeErr := json.Marshal(node)
	if err := errors.Join(err, encodeErr); err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantInvalid(t *testing.T, err error, wants ...string) {
	t.Helper()
	if !invalid.Is(err) {
		t.Errorf("got %v, want invalid input with %q", err, wants)
		return
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDefaultsAndSettingsThatRestateThem(t *testing.T) {
	const want = `{"apiVersion":"imgctl/v1","kind":"NodeConfig","cluster":"prod","role":"control-plane",` +
		`"controlPlane":{"nodeAccess":"local","schedulable":true},` +
		`"network":{"podCIDRs":["10.244.0.0/16"],"serviceCIDRs":["10.96.0.0/12"],"dnsDomain":"cluster.local"},` +
		`"nodeName":"hostname","cni":{"provider":"cilium","kubeProxyReplacement":true},"time":{"waitForSync":false}}`
	const restated = `controlPlane: {bootstrap: auto, vip: {}, discovery: }
network: {podMaskSize: {ipv4: 24, ipv6: "64"}}
cloudProvider: none
cni: {networkPolicy: true, manage: true, cilium: {routing: tunnel, encryption: none, devices: [], values: {}}}
kubeProxy: {mode: none, config: {}}
loadBalancer: {provider: none}
components: {apiServer: {files: [], useProxy: false}, scheduler: {}, etcd: {args: {}}, kubelet: {featureGates: {}}}
addons: {metricsServer: false, manifests: []}
state: {size: all, encryption: none}
install: {disk: {}}
sshKeys: []
`
	for _, text := range []string{head, head + restated} {
		if got := nodeJSON(t, text); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestSettingsReachTheNode(t *testing.T) {
	got := nodeJSON(t, head+`controlPlane:
  peers: 2001:DB8:0::21
  endpoint: API.example.com:443
  schedulable: no
  extraSANs: K8s.example.com.
network:
  nodeCIDRs: 2001:db8::/64
  podCIDRs: [fd00:1::/56, 172.20.0.0/16]
  serviceCIDRs: [fd00:2::/112, 172.21.0.0/20]
  dnsDomain: k.internal
nodeName: mac
time: {servers: 192.0.2.1}
`)
	const want = `"controlPlane":{"peers":["2001:db8::21"],"endpoint":"api.example.com:443","nodeAccess":"local",` +
		`"schedulable":false,"extraSANs":["k8s.example.com"]},` +
		`"network":{"nodeCIDRs":["2001:db8::/64"],"podCIDRs":["fd00:1::/56","172.20.0.0/16"],` +
		`"serviceCIDRs":["fd00:2::/112","172.21.0.0/20"],"dnsDomain":"k.internal"},` +
		`"nodeName":"mac","cni":{"provider":"cilium","kubeProxyReplacement":true},"time":{"servers":["192.0.2.1"],"waitForSync":true}}`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestAllFaultsAtOnce(t *testing.T) {
	_, err := loadText(t, `apiVersion: imgctl/v1
kind: Cluster
name: Prod
profile: cilium-kp
controlPlane:
  endpoint: api.example.com:6443
network:
  dnsDomian: a
  podCIDRs: [10.244.0.0]
  serviceCIDRs:
    - 10.96.0.0/12
  nodeCIDRs:
    - 192.0.2.0/24
    - 10.100.0.0/24
`)
	wantInvalid(t, err, "6 faults",
		":3: name: must be",
		":4: profile: no shipped profile",
		":6: controlPlane.endpoint: needs controlPlane.peers",
		":8: network.dnsDomian: unknown key; did you mean dnsDomain?",
		`:9: network.podCIDRs[0]: "10.244.0.0" is not`,
		":14: network.nodeCIDRs[1]: 10.100.0.0/24 overlaps 10.96.0.0/12 of network.serviceCIDRs[0]")
}

func TestOverlapWithADefaultIsBlamedOnALineOfTheFile(t *testing.T) {
	_, err := loadText(t, head+"network:\n  serviceCIDRs: [10.244.0.0/20]\n")
	wantInvalid(t, err, ":5: network.podCIDRs[0]: 10.244.0.0/16 overlaps 10.244.0.0/20 of network.serviceCIDRs[0]")
}

func TestAMisspeltEncryptionIsRefused(t *testing.T) {
	wantOneFault(t, map[string]string{"state: {encryption: luks}": "must be none or tpm"})
}

func TestProfileLiesBesideTheClusterFile(t *testing.T) {
	dir := t.TempDir()
	profile := write(t, dir+"/p.yaml", "apiVersion: imgctl/v1\nkind: Profile\nname: own\nextends: cilium-kpr\n")
	file := write(t, dir+"/c.yaml", strings.Replace(head, "cilium-kpr", "p.yaml", 1))
	for _, path := range []string{file, profile} {
		if p, err := LoadProfile(path); err != nil || p.Name != "own" {
			t.Errorf("%s: got %+v, %v", path, p, err)
		}
	}
	_, err := Load(profile)
	wantInvalid(t, err, "`kind: Cluster` is needed")
	_, err = Load(dir + "/absent.yaml")
	wantInvalid(t, err, "imgctl init")
}

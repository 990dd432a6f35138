package cluster

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const aNamespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"

func TestManifestFaults(t *testing.T) {
	list := func(entries string) string { return "addons: {manifests: [" + entries + "]}" }
	wantOneFault(t, map[string]string{
		list("absent.yaml"):                           "does not exist",
		list("'https://a:S3CRET@example.com/a.yaml'"): "is a URL",
		list("good.yaml, ./good.yaml"):                "repeats",
		list("empty.yaml"):                            "holds no object",
		list("broken.yaml"):                           `"broken.yaml": document 2 is not YAML`,
	}, "good.yaml", aNamespace, "empty.yaml", "# none\n", "broken.yaml", aNamespace+"---\nS3CRET: [\n")
}

func TestControlPlanesCarryManifestsAChartAndPasswords(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"apps/b c.yml": "\ufeff" + strings.ReplaceAll(aNamespace, "\n", "\r\n"), "apps/a.json": `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "b"}}`,
		"apps/README.md": "not an object", "secrets/token.yaml": aNamespace, "secrets/bgp": "pass word\r\n",
		"net/Chart.yaml": "name: net\n", "net/templates/a.yaml": "{{ .Values }}", "net/.git/config": "x",
		"net/.helmignore": "prod-*.yaml\n", "net/prod-values.yaml": "password: x",
	} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, name), text)
	}
	c, err := Load(write(t, filepath.Join(dir, FileName), strings.Replace(head, "cilium-kpr", "custom-cni", 1)+`cni: {custom: {chart: {path: net}}}
addons: {manifests: [secrets/token.yaml, apps]}
loadBalancer: {provider: metallb, addresses: 198.51.100.0/28}
bgp: {localASN: 1, peers: [{address: 192.0.2.1, asn: 2, passwordFile: secrets/bgp}]}
`))
	if err != nil {
		t.Fatal(err)
	}
	const at = nodeconfig.CarriedAddonsDir + "/manifests/"
	wantJSON(t, c.common.Addons.Manifests, `["`+at+`001-token.yaml","`+at+`002-a.json","`+at+`003-b_c.yml"]`)
	secretsOf := func(role nodeconfig.Role) (nodeconfig.Secrets, error) {
		m, _ := c.find(Selector{Role: role})
		return c.nodeSecrets(m, c.fromDisk())
	}
	got, err := secretsOf(nodeconfig.ControlPlane)
	if err != nil || string(got.Files[at+"003-b_c.yml"]) != aNamespace || string(got.Files[at+"001-token.yaml"]) != aNamespace || got.BGPPasswords["192.0.2.1"] != "pass word" {
		t.Errorf("got %+v, %v", got, err)
	}
	list := exec.CommandContext(t.Context(), "tar", "tz")
	list.Stdin = bytes.NewReader(got.Files[c.common.CNI.Custom.Chart])
	if names, err := list.Output(); err != nil || string(names) != "chart/Chart.yaml\nchart/templates/a.yaml\n" {
		t.Errorf("the chart holds %q, %v", names, err)
	}
	if shown := c.RedactedSecrets(anyControlPlane); shown.BGPPasswords["192.0.2.1"] != redacted || string(shown.Files[at+"001-token.yaml"]) != redacted+"\n" {
		t.Errorf("redacted: %+v", shown)
	}
	if got, err := secretsOf(nodeconfig.Worker); err != nil || !got.IsEmpty() {
		t.Errorf("a worker has %+v, %v", got, err)
	}

	write(t, filepath.Join(dir, "secrets/bgp"), "one\nS3CRET\n")
	write(t, filepath.Join(dir, "secrets/token.yaml"), "S3CRET")
	_, err = secretsOf(nodeconfig.ControlPlane)
	if wantInvalid(t, err, "passwordFile: the file must hold one line", "addons.manifests[0]"); strings.Contains(err.Error(), "S3CRET") {
		t.Errorf("a secret in %v", err)
	}
}

func TestABrokenSecretManifestAmongGoodOnesIsReported(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "secrets/apps"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"a.yaml": aNamespace, "b.yaml": "no object", "c.yaml": aNamespace} {
		write(t, filepath.Join(dir, "secrets/apps", name), text)
	}
	c := loaded(t, write(t, filepath.Join(dir, FileName), head+"addons: {manifests: [secrets/apps]}\n"))
	m, _ := c.find(anyControlPlane)
	_, err := c.nodeSecrets(m, c.fromDisk())
	wantInvalid(t, err, "addons.manifests[0]", "b.yaml")
}

func TestMetricsServerNeedsServingCertificatesInEverySpelling(t *testing.T) {
	const with = "addons: {metricsServer: true}\n"
	wantOneFault(t, map[string]string{
		with + kubeletConfig("serverTLSBootstrap: false"):                                       "config.serverTLSBootstrap: metrics-server verifies",
		with + argsOf("kubelet", "rotate-server-certificates: false"):                           "args.rotate-server-certificates: metrics-server verifies",
		with + "components: {kubelet: {featureGates: {RotateKubeletServerCertificate: false}}}": "RotateKubeletServerCertificate: metrics-server verifies",
	})
}

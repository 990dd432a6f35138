package firstboot

import (
	"context"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const goodConfig = `{"apiVersion": "imgctl/v1", "kind": "NodeConfig", "cluster": "lab", "role": "control-plane",
	"controlPlane": {"nodeAccess": "local"}, "nodeName": "hostname", "cni": {"provider": "cilium", "kubeProxyReplacement": true},
	"network": {"podCIDRs": ["10.244.0.0/16"], "serviceCIDRs": ["10.96.0.0/12"], "dnsDomain": "cluster.local"}}`

// provisioned returns a machine with good inputs, apart from changes; "" removes a file.
func provisioned(t *testing.T, changes map[string]string) host.Root {
	t.Helper()
	ca, err := pki.NewCA("lab")
	if err != nil {
		t.Fatal(err)
	}
	cred, err := ca.Issue(pki.ControlPlane, 1)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{
		nodeconfig.Path: goodConfig, imagemeta.ImagePath: `{"profile": "cilium-kpr"}`,
		nodeconfig.CAPath: string(ca.CertPEM()), nodeconfig.CertPath: string(cred.CertPEM()), nodeconfig.KeyPath: string(cred.KeyPEM()),
	}
	maps.Copy(files, changes)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	root := host.Root(t.TempDir())
	for path, content := range files {
		if err := root.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestTheImagesDateBoundsTheClock(t *testing.T) {
	root, built := provisioned(t, nil), time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
	if err := root.WriteFile(imagemeta.ImagePath, []byte(`{"profile": "cilium-kpr", "date": "`+built.Format(time.RFC3339)+`"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	in, err := loadInputs(root)
	if err != nil || !in.image.Date.Equal(built) || in.config.Cluster != "lab" || in.image.Profile != "cilium-kpr" {
		t.Errorf("got %+v, %v", in, err)
	}
}

func TestBadInputsAreRepeatedWithTheirCure(t *testing.T) {
	for _, tc := range []struct{ path, content, cause, cure string }{
		{nodeconfig.Path, "", "this node has no config", "imgctl ignition"},
		{nodeconfig.Path, "password: hunter2", "not JSON", "imgctl ignition"},
		{nodeconfig.Path, strings.Replace(goodConfig, "lab", "prod", 1), "it is for a control-plane of lab", "imgctl ignition"},
		{nodeconfig.SecretsPath, `{"httpProxy": hunter2}`, nodeconfig.SecretsPath, "imgctl ignition"},
		{nodeconfig.KeyPath, "hunter2", "credential cannot be used", "imgctl ignition"},
		{nodeconfig.ProblemPath, "It is Butane.\nTranslate it.", "It is Butane.", "Translate it."},
		{imagemeta.ImagePath, "", "does not describe itself", "build it again"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
			defer cancel()
			var said []string
			_, ok := awaitInputs(ctx, provisioned(t, map[string]string{tc.path: tc.content}), func(text string) { said = append(said, text) })
			if ok || len(said) != 2 || !strings.Contains(said[1], tc.cause) || !strings.Contains(said[1], tc.cure) || strings.Contains(said[1], "hunter2") {
				t.Errorf("%s: said %q", tc.cause, said)
			}
		})
	}
}

package hostsetup

import (
	"os"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	plainNode = `{"apiVersion":"imgctl/v1","kind":"NodeConfig","cluster":"a","role":"control-plane","controlPlane":{"nodeAccess":"local"},
"network":{"podCIDRs":["10.244.0.0/16"],"serviceCIDRs":["10.96.0.0/12"],"dnsDomain":"cluster.local"},"nodeName":"hostname",
"cni":{"provider":"cilium","kubeProxyReplacement":true}}`
	settings = `{"proxy":{"http":"http://proxy.example.com:3128"},"trustedCAs":["SITE CA"],"sshKeys":["ssh-ed25519 AAAA"],
"registries":{"docker.io":{"mirrors":["https://mirror.example.com"]}},"interfaces":[{"name":"eno1","dhcp":true}],`
	secrets = `{"apiVersion":"imgctl/v1","kind":"NodeSecrets","httpProxy":{"user":"ann","password":"SECRET"}}`

	proxyPath  = "/run/imgctl/proxy.env"
	mirrorsDir = "/etc/containerd/certs.d/docker.io"
)

type machine struct {
	host.Root
	t *testing.T
}

func newMachine(t *testing.T) machine {
	m := machine{host.Root(t.TempDir()), t}
	m.write(imagemeta.CABundlePath, "IMAGE CA\n")
	m.write(bundlePath, "IMAGE CA\n")
	m.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\ncore:x:1000:1000::/var/home/core:/bin/sh\nann:x:1001:1001::/srv/ann:/bin/sh\n")
	return m
}

func configuredMachine(t *testing.T) machine {
	m := newMachine(t)
	m.write(nodeconfig.Path, settings+plainNode[1:])
	m.write(nodeconfig.SecretsPath, secrets)
	m.apply()
	return m
}

func (m machine) write(path, text string) {
	if err := m.WriteFile(path, []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) read(path string) string {
	data, _ := m.ReadFile(path)
	return string(data)
}

func (m machine) stat(path string) os.FileInfo {
	info, err := os.Stat(m.Path(path))
	if err != nil {
		m.t.Fatal(err)
	}
	return info
}

func (m machine) apply() {
	m.t.Helper()
	if err := Apply(m.Root); err != nil {
		m.t.Fatal(err)
	}
}

func TestSecondRunRewritesOnlyWhatIsWrong(t *testing.T) {
	m := configuredMachine(t)
	before := m.stat(bundlePath)
	m.write(proxyPath, m.read(proxyPath))
	m.apply()
	if !os.SameFile(before, m.stat(bundlePath)) || m.stat(proxyPath).Mode() != 0o600 || !strings.Contains(m.read(proxyPath), "ann:SECRET@") {
		t.Errorf("the bundle was written again, or %s is wrong", proxyPath)
	}
}

func TestUnwantedFilesGoAndTheUsersStay(t *testing.T) {
	m := configuredMachine(t)
	const own = "/etc/containerd/certs.d/quay.io/hosts.toml"
	m.write(own, "")
	m.write(nodeconfig.Path, plainNode)
	for _, want := range []bool{true, false} {
		for _, path := range []string{proxyPath, mirrorsDir, sshPermitPath, "/run/systemd/network/90-imgctl-wired.network"} {
			if m.Exists(path) != want {
				t.Errorf("%s exists: %v", path, !want)
			}
		}
		m.apply()
	}
	if !m.Exists(own) || m.read(bundlePath) != "IMAGE CA\n" {
		t.Errorf("the user's file is gone, or the bundle is %q", m.read(bundlePath))
	}
}

func TestNewerImagesCAsReplaceTheOldOnes(t *testing.T) {
	m := configuredMachine(t)
	m.write(imagemeta.CABundlePath, "NEWER CA")
	if m.apply(); m.read(bundlePath) != "NEWER CA\nSITE CA\n" {
		t.Errorf("the bundle is %q", m.read(bundlePath))
	}
}

func TestMissingOrBadConfigChangesNothing(t *testing.T) {
	m := newMachine(t)
	if m.apply(); m.Exists("/run") || m.Exists("/etc/imgctl") {
		t.Error("a machine without a config got files")
	}
	m = configuredMachine(t)
	m.write(nodeconfig.Path, "{")
	if err := Apply(m.Root); err == nil || !m.Exists(mirrorsDir) || !strings.Contains(m.read(bundlePath), "SITE CA") {
		t.Errorf("error %v, bundle %q", err, m.read(bundlePath))
	}
}

func TestDamagedSecretsCostOnlyTheLogins(t *testing.T) {
	m := newMachine(t)
	m.write(nodeconfig.Path, settings+plainNode[1:])
	m.write(nodeconfig.SecretsPath, secrets[:len(secrets)-2])
	if err := Apply(m.Root); err == nil || strings.Contains(err.Error(), "SECRET") || !m.Exists("/run/systemd/network/50-imgctl-eno1.network") {
		t.Errorf("error %v", err)
	}
}

func TestSSHNeedsAKeyOfAUserOtherThanRoot(t *testing.T) {
	for _, c := range []struct {
		home, keys string
		want       bool
	}{{"/root", "ssh-ed25519 AAAA\n", false}, {"/var/home/core", "\n# none\n", false}, {"/srv/ann", "ssh-ed25519 AAAA", true}} {
		m := newMachine(t)
		m.write(c.home+"/.ssh/authorized_keys", c.keys)
		if m.apply(); m.Exists(sshPermitPath) != c.want {
			t.Errorf("%q in %s: sshd runs: %v", c.keys, c.home, !c.want)
		}
	}
}

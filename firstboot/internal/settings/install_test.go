package settings

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func TestFlagsAloneRunNoProgram(t *testing.T) {
	m := newMachine(t)
	from, to := m.settings(nil), m.settings(nil)
	to.Config.Components.APIServer.Args = map[string][]string{"event-ttl": {"2h"}}
	m.must(Prepare(m.Root, from, to))
	m.wantPaths(map[string]string{nodeconfig.Path: "", nextPath: "-rw-------", previousPath: "-rw-------"})
	hasFlag := func() bool {
		data, _ := m.ReadFile(nodeconfig.Path)
		return strings.Contains(string(data), "event-ttl")
	}
	m.change(from, to)
	if FailedUnits(t.Context(), m.Root, m.run) != nil || !hasFlag() {
		t.Error("the flag is not in place")
	}
	m.wantRan()
	m.wantPaths(map[string]string{nodeconfig.Path: "-rw-r--r-- {\n  \"apiVersion\"", nodeconfig.SecretsPath: ""})
	if m.undo(); hasFlag() {
		t.Error("the flag stayed")
	}
	m.wantRan()
}

func TestFilesChangeAndComeBack(t *testing.T) {
	m := newMachine(t)
	dir := nodeconfig.Extra{Kind: nodeconfig.ExtraDirectory, Mode: 0o750}
	from := m.settings(extras{"/etc/a": file("a"), "/etc/same": file("same"), "/var/full": dir, "/var/d": dir, "/var/d/f": file("f"), "/etc/b": file("b")})
	to := m.settings(extras{
		"/etc/a": {Kind: nodeconfig.ExtraLink, Target: "../b"}, "/etc/same": file("same"), "/var/d": file("d"),
		"/etc/b/c": {Kind: nodeconfig.ExtraFile, Mode: 0o755 | fs.ModeSetuid, User: "ann", Data: []byte("c")},
	})
	to.Secrets.Extras[nodeconfig.InstalledPrefix+"passwd"] = "new"
	m.change(m.settings(nil), from)
	m.write("/var/full/data", "data")
	m.write("/etc/same", "edited")
	m.write("/etc/a", "edited")

	m.change(from, to)
	m.must(Install(t.Context(), m.Root, m.run))
	m.wantRan()
	m.wantPaths(map[string]string{
		"/etc/a": "-rwxrwxrwx ../b", "/etc/same": "-rw-r--r-- edited", "/var/d": "-rw-r--r-- d", "/etc/b/c": "urwxr-xr-x c",
		"/var/full/data": "-rw-r--r-- data", nodeconfig.SecretsPath: "-rw-------",
	})
	m.undo()
	m.undo()
	m.wantPaths(map[string]string{"/etc/a": "-rw-r--r-- edited", "/var/d": "-rwxr-x---", "/var/d/f": "-rw-r--r-- f", "/etc/b": "-rw-r--r-- b"})
	m.change(from, m.settings(nil))
	m.wantPaths(map[string]string{"/etc/a": "", "/var/d": "", nodeconfig.SecretsPath: ""})
}

func TestDroppedSettingsTakeTheirFiles(t *testing.T) {
	m := newMachine(t)
	from, to := m.settings(nil), m.settings(nil)
	from.Config.Time.Servers, from.Config.ControlPlane.VIPHolder.Provider = []string{"192.0.2.1"}, "keepalived"
	to.Config.SSHKeys, to.Config.Proxy.HTTP = []string{"ssh-ed25519 AAAA"}, "http://proxy.example.com:3128"
	timeFile, _ := manifests.TimeSync(from.Config)
	m.write(timeFile.Path, "time")
	m.write(manifests.VIPPodPath, "pod")
	m.change(from, to)
	m.wantRan("daemon-reload", "restart -- containerd.service", "start --no-block -- ssh.service", "try-restart -- systemd-timesyncd.service")
	m.wantPaths(map[string]string{timeFile.Path: "", manifests.VIPPodPath: "", manifests.SSHKeysDir + "/core": "-rw-r--r-- ssh-ed25519"})
	_ = Undo(t.Context(), m.Root, m.run) // A holder without an address is no sound config.
	m.wantPaths(map[string]string{timeFile.Path: "-rw-r--r-- time", manifests.VIPPodPath: "-rw-r--r-- pod"})
}

func TestFaultySettingsAreRefused(t *testing.T) {
	m := newMachine(t)
	lacking := m.settings(extras{"/etc/a": file("a")})
	lacking.Extras = nil
	for want, to := range map[string]nodeconfig.Settings{
		"do not hold it":       lacking,
		"neither a clean path": m.settings(extras{"etc/a": file("a")}),
		"cannot make there":    m.settings(extras{"/etc/a": enabled}),
	} {
		if err := Prepare(m.Root, m.settings(nil), to); err == nil || !strings.Contains(err.Error(), want) || m.Exists(nextPath) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	m.must(Prepare(m.Root, m.settings(nil), m.settings(extras{"/etc/a": {Kind: nodeconfig.ExtraFile, User: "bob"}})))
	if err := Install(t.Context(), m.Root, m.run); err == nil || !strings.Contains(err.Error(), `has no "bob"`) {
		t.Errorf("got %v", err)
	}
	m.write(nextPath, `{"kind":"S3CRET"}`)
	if err := Install(t.Context(), m.Root, m.run); err == nil || strings.Contains(err.Error(), "S3CRET") {
		t.Errorf("got %v", err)
	}
}

//go:build e2e

package test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func TestMissingAndBadConfigsThenAGoodOne(t *testing.T) {
	m := newMachine(t, shippedImage(t).path("qcow2"))
	good := m.config.Ignition
	m.config.DiskSize = 32 * disk.GiB
	// The second file cannot be written, after the first has been. Ignition then prints the whole config.
	failing := bytes.Replace(good, []byte(`"files":[`), []byte(`"files":[{"path":"/opt/a","contents":{"source":"data:,a"}},{"path":"/usr/bin/read-only/x/y/z"},`), 1)
	for _, c := range []struct {
		config []byte
		want   string
	}{
		{nil, "no Ignition config was found"},
		{good[:len(good)-20], "stage of Ignition failed"},
		{failing, "read-only file system"},
	} {
		m.config.Ignition = c.config
		m.boot()
		m.await("Make one with `imgctl ignition")
		wantText(t, m.said(), c.want)
		m.shell("test ! -e /etc/imgctl")
		m.wantNoSecret()
	}

	m.config.Ignition = bytes.Replace(good, []byte(`"storage":`), []byte(`"passwd":{"users":[{"name":"core","sshAuthorizedKeys":["ssh-ed25519 AAAA"]},{"name":"added"}]},`+
		`"systemd":{"units":[{"name":"mine.service","enabled":true,"contents":"[Service]\nExecStart=touch /run/mine\n[Install]\nWantedBy=multi-user.target\n"}]},"storage":`), 1)
	m.boot()
	m.await("founder of test")
	wantText(t, m.shell("cat /home/core/.ssh/authorized_keys; id added; ls /run/mine; runuser -u core -- sudo id"), "ssh-ed25519 AAAA", "(added)", "uid=0")
	// 32 GiB, less the ESP and two slots.
	wantText(t, m.shell("df --output=size -BG /var; lsblk -no PARTLABEL"), "23G", "_empty")
}

func TestConfigFromTheNetwork(t *testing.T) {
	if !isolated() {
		runIsolatedWithShippedImage(t)
		return
	}
	raiseLoopback(t)
	m := newMachine(t, readBuilt(t, workDir).path("raw"))
	m.config.KernelArgs = []string{"ignition.platform.id=metal", "ignition.config.url=" + m.serve(m.config.Ignition)}
	m.config.Ignition = nil
	m.boot()
	m.await("founder of test")
	wantText(t, m.said(), "the config needs the network", "name: cp1")
}

const siteButane = `variant: fcos
version: 1.6.0
storage:
  files:
    - {path: /opt/note, contents: {inline: "100% $literal"}}
systemd:
  units:
    - name: note.service
      enabled: true
      contents: |
        [Service]
        ExecStart=cp /opt/note /run/note
        [Install]
        WantedBy=multi-user.target
`

func TestConfigFromAPointerWithButane(t *testing.T) {
	if !isolated() {
		runIsolatedWithShippedImage(t)
		return
	}
	raiseLoopback(t)
	m := newMachine(t, readBuilt(t, workDir).path("qcow2"))
	must(t, os.WriteFile(filepath.Join(filepath.Dir(m.cluster), "site.bu"), []byte(siteButane), 0o644))
	must(t, os.WriteFile(m.cluster, []byte("apiVersion: imgctl/v1\nkind: Cluster\nname: test\nprofile: "+profileName+"\nbutane: site.bu\n"), 0o644))
	ignition := []string{"ignition", "-f", m.cluster, "--role", "control-plane"}
	config, err := command(t, ignition...).Output()
	must(t, err)
	m.config.Ignition, err = command(t, append(ignition, "--pointer", m.serve(config))...).Output()
	must(t, err)
	m.boot()
	m.await("founder of test")
	wantText(t, m.shell("cat /run/note"), "100% $literal")
}

// serve returns the URL at which the machine gets data, and puts the machine online for that. It is for isolated tests.
func (m *machine) serve(data []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }))
	m.t.Cleanup(server.Close)
	m.config.Offline = false
	return fmt.Sprintf("http://%s:%d/", m.config.Gateway(), server.Listener.Addr().(*net.TCPAddr).Port)
}

func TestConfigFromAVolume(t *testing.T) {
	// Any volume with the label will do, so a copy of the image's own FAT partition stands in for a stick.
	image := filepath.Join(t.TempDir(), "image.raw")
	disktest.Run(t, "cp", "--sparse=always", shippedImage(t).path("raw"), image)
	m := newMachine(t, image)
	volume := fmt.Sprintf("%s@@%d", image, disk.NewLayout(disk.DefaultSlotSize).ESP.Offset)
	disktest.Run(t, "mlabel", "-i", volume, "::CIDATA")
	disktest.Run(t, "mcopy", "-i", volume, disktest.WriteFile(t, "user-data", m.config.Ignition), "::user-data")
	m.config.Ignition, m.config.KernelArgs = nil, []string{"ignition.platform.id=metal"}
	m.boot()
	m.await("the Ignition config is applied")
}

func TestSmallDiskSaysWhatItNeeds(t *testing.T) {
	m := newMachine(t, shippedImage(t).path("raw"))
	m.config.DiskSize = 8 * disk.GiB
	m.boot()
	m.await("Enlarge the disk to 20 GiB")
}

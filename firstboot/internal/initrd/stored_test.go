package initrd

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	latest "github.com/coreos/ignition/v2/config/v3_6_experimental/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/firstboot/internal/install/installtest"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/ignition"
)

func configNamed(name string) string { return fmt.Sprintf(`{"name":%q,%s`, name, goodConfig[1:]) }

// installedMachine has never booted, and its platform has no config.
func installedMachine(t *testing.T) *machine {
	m := newMachine(t)
	installtest.NewImage(t, 1).Install(t, m.root.Path("/dev/sdb"), 20*disk.GiB, bootdisk.Options{Config: []byte(configNamed("stored"))})
	installtest.Must(t, m.root.Remove("/sys/block/sdb/sdb7"))
	m.fetched = `{}`
	return m
}

func (m *machine) attach(label, file, text string) {
	m.write(labelDir+label, "")
	m.volume = map[string]string{file: text}
}

func (m *machine) wantConfig(name string) {
	m.t.Helper()
	if problem, err := m.boot(); problem != "" || err != nil || m.took != configNamed(name) {
		m.t.Fatalf("problem %q, error %v, config %s; want %s", problem, err, m.took, name)
	}
}

func TestStoredConfigServesTheFirstBootAndResetsUntilAnotherIsAttached(t *testing.T) {
	m := installedMachine(t)
	m.write("/proc/self/mounts", "")
	m.attach("CIDATA", "user-data", configNamed("passed over by the installer"))
	m.wantConfig("stored")
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() { m.attach("CIDATA", "user-data", "#cloud-config") }, "stored"},
		{func() { m.fetched = configNamed("fw_cfg") }, "fw_cfg"},
		{func() { m.attach("config-2", "openstack/latest/user_data", configNamed("drive")) }, "drive"},
	} {
		step.change()
		m.write(sysroot+ResetOrderPath, "")
		m.wantConfig(step.want)
	}
}

func TestStoredConfigThatFailsSaysHowToReplaceIt(t *testing.T) {
	m := installedMachine(t)
	m.failing = "--stage=files"
	if problem, err := m.boot(); err != nil || !strings.Contains(problem, "To replace it") || !strings.Contains(problem, "CIDATA") {
		t.Fatalf("problem %q, error %v", problem, err)
	}
	m.failing = ""
	m.attach("CIDATA", "user-data", configNamed("stick"))
	m.wantConfig("stick")
}

func TestInstalledMetalDoesNotWaitForAStick(t *testing.T) {
	m := installedMachine(t)
	m.write("/proc/cmdline", "ignition.platform.id=metal")
	m.write("/proc/self/mounts", "")
	for range 2 {
		// One pause would outlast the test.
		if err := (Stage{Root: m.root, System: m, TPM: NoTPM{}, Say: func(string) {}, Pause: time.Hour}).Run(t.Context()); err != nil || m.took != configNamed("stored") {
			t.Fatalf("error %v, config %s", err, m.took)
		}
		m.took = ""
		m.write(sysroot+ResetOrderPath, "")
	}
}

func TestConfigDriveServesADiskFromAnImage(t *testing.T) {
	m := newMachine(t)
	m.attach("config-2", "openstack/latest/user_data", configNamed("drive"))
	m.wantConfig("drive")
}

// cached is what Ignition keeps of a config.
func cached(t *testing.T, config string) string {
	var parsed latest.Config
	installtest.Must(t, json.Unmarshal([]byte(config), &parsed))
	parsed.Ignition.Version = latest.MaxVersion.String()
	data, err := json.Marshal(parsed)
	installtest.Must(t, err)
	return string(data)
}

func withNode(version, source, more string) string {
	return fmt.Sprintf(`{"ignition":{"version":%q,"config":{"merge":[{"source":"http://gone.invalid/part"}]},"proxy":{"httpProxy":"http://proxy.invalid"}},
"passwd":{"users":[{"name":"core"}]},"systemd":{"units":[{"name":"a.service","mask":true}]},
"storage":{"luks":[{"name":"a","device":"/dev/sdc"}],"files":[{"path":"/etc/imgctl/node.json","contents":{"source":%q}%s}]}}`, version, source, more)
}

func TestResolvedConfigStandsAlone(t *testing.T) {
	m, source := newMachine(t), dataurl.EncodeBytes([]byte(goodNode))
	stage := Stage{Root: m.root, System: m}
	resolved, err := stage.Resolve(t.Context(), []byte(cached(t, withNode("3.4.0", source, ""))))
	installtest.Must(t, err)
	config, report, err := ignition.Parse(resolved.Ignition)
	if err != nil || len(report.Entries) > 0 || len(config.Ignition.Config.Merge) > 0 || config.Ignition.Proxy.HTTPProxy == nil || len(config.Storage.Luks) != 1 || resolved.Node.Cluster != "a" {
		t.Errorf("error %v, report %s, config %s", err, report, resolved.Ignition)
	}
	if !strings.Contains(string(resolved.Ignition), `"version":"3.5.0"`) {
		t.Errorf("got %s, want version 3.5.0", resolved.Ignition)
	}
	resolved, err = stage.Resolve(t.Context(), []byte(cached(t, withNode("3.6.0-experimental", source, `,"mode":2541`))))
	var kept latest.Config
	installtest.Must(t, errors.Join(err, json.Unmarshal(resolved.Ignition, &kept)))
	if kept.Ignition.Version != latest.MaxVersion.String() || ignition.Validate(kept).IsFatal() {
		t.Errorf("a config with a setuid file lost its version: %s", resolved.Ignition)
	}
}

func TestResolveRefusesWhatItCannotCheck(t *testing.T) {
	for want, config := range map[string]string{
		"does not write":               `{"ignition":{"version":"3.4.0"}}`,
		"not its address":              withNode("3.4.0", "https://example.invalid/node.json", ""),
		"the node config is not valid": withNode("3.4.0", "data:,SECRET", ""),
	} {
		m := newMachine(t)
		_, err := Stage{Root: m.root, System: m}.Resolve(t.Context(), []byte(cached(t, config)))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

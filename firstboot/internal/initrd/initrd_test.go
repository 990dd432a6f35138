package initrd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	statePlan  = "[Partition]\nType=" + disk.StateType + "\n"
	goodConfig = `{"storage":{"files":[{"path":"/etc/imgctl/node.json"},{"path":"/var/opt/tool"}]}}`
	goodNode   = `{"apiVersion":"imgctl/v1","kind":"NodeConfig","cluster":"a","role":"control-plane","controlPlane":{"nodeAccess":"local"},
"network":{"podCIDRs":["10.244.0.0/16"],"serviceCIDRs":["10.96.0.0/12"],"dnsDomain":"cluster.local"},"nodeName":"hostname",
"cni":{"provider":"cilium","kubeProxyReplacement":true}}`
)

// machine has the root on sdb, and another imgctl disk as sda.
type machine struct {
	t             *testing.T
	root          host.Root
	fetched, node string
	failing       string
	outages       int
	failure       error
	calls         []string
	// plans holds the state partition's definition at each run of systemd-repart.
	plans []string
	said  string
	// took is the config that Ignition last fetched. Its platform has the one in fetched.
	took string
	// volume holds the files of a config volume.
	volume map[string]string
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, root: host.Root(t.TempDir()), fetched: goodConfig, node: goodNode, failure: errors.New("Full config: SECRET")}
	for path, text := range map[string]string{
		"/sys/block/dm-0/dm/name": "root\n", "/sys/block/sdb/size": "41943040\n", "/sys/bus/acpi/devices/QEMU0002:00/hid": "",
		"/sys/block/sdb/queue/logical_block_size": "512\n", "/dev/sdb": strings.Repeat("\x00", 1<<16),
		"/sys/block/sda/sda7/partition": "7", "/sys/block/sdb/sdb3/partition": "3", "/sys/block/sdb/sdb7/partition": "7",
		sysroot + imagemeta.ImagePath: `{"slotSize":4294967296}`, sysroot + "/var/lost+found": "",
		bakedPlanDir + "/10-root.conf": "[Partition]\nType=root\n", bakedPlanDir + "/30-state.conf": statePlan,
	} {
		m.write(path, text)
	}
	if err := errors.Join(os.Mkdir(m.root.Path("/sys/block/dm-0/slaves"), 0o755), m.root.Symlink("/sys/block/sdb/sdb3", "/sys/block/dm-0/slaves/sdb3")); err != nil {
		t.Fatal(err)
	}
	return m
}

func (m *machine) write(path, text string) {
	if err := m.root.WriteFile(path, []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) Sync() { m.calls = append(m.calls, "sync") }

func (m *machine) Run(_ context.Context, program string, args ...string) ([]byte, error) {
	call := program + " " + strings.Join(args, " ")
	m.calls = append(m.calls, call)
	switch {
	case strings.Contains(call, "--stage=fetch") && m.outages > 0:
		m.write(needNetPath, "")
		if strings.Contains(call, "--stage=fetch ") {
			m.outages--
			return []byte("CRITICAL : Ignition failed: unable to fetch resource in time"), m.failure
		}
	case strings.Contains(call, "--stage=fetch"):
		offered, _ := m.root.ReadFile(offeredPath)
		m.took = cmp.Or(string(offered), m.fetched)
		m.write(fetchedPath, m.took)
	case strings.Contains(call, "--stage=files"):
		if m.root.Exists(sysroot + "/var/opt/tool") {
			return []byte("CRITICAL : Ignition failed: file exists"), m.failure
		}
		m.write(sysroot+"/var/opt/tool", "")
		m.write(etcDir+"/upper/written", "")
		m.write(sysroot+nodeconfig.Path, m.node)
	case program == "mount" && args[len(args)-1] == volumeDir:
		for name, text := range m.volume {
			m.write(volumeDir+"/"+name, text)
		}
	case program == "systemd-repart" && m.failing != program:
		plan, _ := m.root.ReadFile(planDir + "/30-state.conf")
		m.plans = append(m.plans, string(plan))
		m.write("/sys/block/sdb/sdb7/partition", "7")
	case strings.HasPrefix(call, "umount --recursive"):
		_ = os.Remove(m.root.Path(sysroot + nodeconfig.Path))
	case strings.HasPrefix(call, "udevadm info") && strings.HasSuffix(call, "7"):
		return []byte(disk.StateType + "\n"), nil
	}
	if m.failing != "" && strings.Contains(call, m.failing) {
		return []byte("CRITICAL : Ignition failed: cannot read data:,SECRET"), m.failure
	}
	return nil, nil
}

// boot returns the problem that the daemon would show.
func (m *machine) boot() (problem string, err error) {
	m.calls, m.plans, m.said = nil, nil, ""
	_ = m.root.Remove("/run", offeredPath)
	err = Stage{Root: m.root, System: m, TPM: NoTPM{}, Say: func(text string) { m.said += text + "\n" }}.Run(m.t.Context())
	text, _ := m.root.ReadFile(nodeconfig.ProblemPath)
	return string(text), err
}

func (m *machine) called(part string) bool {
	return slices.ContainsFunc(m.calls, func(call string) bool { return strings.Contains(call, part) })
}

func TestIgnitionRunsOnceAndOnlyTheBootDiskIsTouched(t *testing.T) {
	m := newMachine(t)
	if problem, err := m.boot(); problem != "" || err != nil || !m.called("--platform=qemu --stage=files") || !m.called("sync") {
		t.Fatalf("problem %q, error %v, calls %q", problem, err, m.calls)
	}
	if m.root.Exists(fetchedPath) {
		t.Error("the config is left in /run")
	}
	if !m.called("/dev/sdb7 /sysroot/var") || m.called("/dev/sda") {
		t.Errorf("calls: %q", m.calls)
	}
	if _, err := m.boot(); err != nil || m.called("ignition") || !m.root.Exists(etcDir+"/upper/written") {
		t.Errorf("second boot: error %v, calls %q", err, m.calls)
	}
}

func TestBadConfigLeavesNothingAndTheNextBootTakesAGoodOne(t *testing.T) {
	for want, spoil := range map[string]func(*machine){
		"no Ignition config was found":        func(m *machine) { m.fetched = `{}` },
		"fetch-offline stage of Ignition fai": func(m *machine) { m.failing = "--stage=fetch-offline" },
		"files stage of Ignition failed":      func(m *machine) { m.failing = "--stage=files" },
		"node.json is bad":                    func(m *machine) { m.node = `{"SECRET` },
	} {
		m := newMachine(t)
		spoil(m)
		problem, err := m.boot()
		if err != nil || !strings.Contains(problem, want) || !strings.Contains(problem, "imgctl ignition") || strings.Contains(problem, "SECRET") {
			t.Errorf("problem %q, error %v; want %q", problem, err, want)
		}
		if m.root.Exists(etcDir+"/upper/written") || m.fetched != goodConfig && m.called("--stage=disks") {
			t.Errorf("%s: the config took effect", want)
		}
		m.fetched, m.node, m.failing = goodConfig, goodNode, ""
		if problem, err := m.boot(); problem != "" || err != nil || !m.root.Exists(provisionedPath) {
			t.Errorf("%s, then a good config: problem %q, error %v", want, problem, err)
		}
	}
}

func TestNodeThatLostItsMarkerKeepsItsEtc(t *testing.T) {
	m := newMachine(t)
	m.write(sysroot+state.Path, "{}")
	m.write(etcDir+"/upper/kubernetes/pki/ca.key", "")
	if _, err := m.boot(); err != nil || m.called("ignition") || !m.root.Exists(etcDir+"/upper/kubernetes/pki/ca.key") {
		t.Errorf("error %v, calls %q", err, m.calls)
	}
}

func TestFetchOutlastsAnOutage(t *testing.T) {
	m := newMachine(t)
	m.outages = 3
	if problem, err := m.boot(); problem != "" || err != nil || m.outages != 0 || !m.called("systemd-networkd") {
		t.Errorf("problem %q, error %v, calls %q", problem, err, m.calls)
	}
}

func TestConfigOnAVolumeIsOfferedToIgnition(t *testing.T) {
	m := newMachine(t)
	m.write("/dev/disk/by-label/cidata", "")
	m.write(volumeDir+"/user-data", "#cloud-config\n")
	m.write(volumeDir+"/vendor-data", "\ufeff"+goodConfig+"\r\n")
	err := Stage{Root: m.root, System: m}.offerVolume(t.Context(), "metal")
	if offered, _ := m.root.ReadFile(offeredPath); err != nil || string(offered) != goodConfig {
		t.Errorf("offered %q, error %v", offered, err)
	}
}

func TestSmallDiskIsRefusedBeforePartitioning(t *testing.T) {
	m := newMachine(t)
	m.write("/sys/block/sdb/size", "16777216\n")
	if _, err := m.boot(); err == nil || !strings.Contains(err.Error(), "Enlarge the disk to 20 GiB") || m.called("repart") {
		t.Errorf("error %v, calls %q", err, m.calls)
	}
}

func TestRepairedStateBootsAndDamagedStateIsLeftAlone(t *testing.T) {
	for status, boots := range map[string]bool{"exit 1": true, "exit 4": false, "kill -9 $$": false} {
		m := newMachine(t)
		m.failing, m.failure = "e2fsck", exec.Command("sh", "-c", status).Run()
		if _, err := m.boot(); (err == nil) != boots || m.called("/sysroot/var") != boots {
			t.Errorf("e2fsck does %s: error %v", status, err)
		}
	}
}

func TestPlatform(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"qemu":      {"/sys/class/dmi/id/sys_vendor": "Red Hat\n"},
		"openstack": {"/sys/class/dmi/id/product_name": "OpenStack Nova\n"},
		"proxmoxve": {"/proc/cmdline": "ro ignition.platform.id=aws ignition.platform.id=proxmoxve\n"},
	} {
		m := newMachine(t)
		for path, text := range files {
			m.write(path, text)
		}
		if got := (Stage{Root: m.root}).platform(); got != want {
			t.Errorf("platform = %s, want %s", got, want)
		}
	}
}

func TestReasonsHoldNoSecret(t *testing.T) {
	for line, want := range map[string]string{
		`ERROR    : error at line 1 col 2: invalid character`:                                               "error at line 1 col 2: invalid character",
		`CRITICAL : Ignition failed: GET "https://u:SECRET@h/c.ign?sig=SECRET" refused`:                     `GET "https://h/c.ign" refused`,
		`CRITICAL : Ignition failed: exit 3: Cmd: "usermod" "--password" "SECRET" Stdout: "" Stderr: "bad"`: `exit 3: "usermod" Stdout: "" Stderr: "bad"`,
	} {
		if got := reasons("DEBUG    : SECRET\n" + line + "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

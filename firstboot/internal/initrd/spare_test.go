package initrd

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const wipingConfig = `{"systemd":{"units":[{"name":"mine.service"}]},"storage":{
"disks":[{"device":"/dev/a","wipeTable":true,"partitions":[{"label":"new"},{"number":2,"shouldExist":false,"wipePartitionEntry":true},{"number":3,"resize":true}]}],
"raid":[{"name":"data","level":"raid1","devices":["/dev/b","/dev/c"]}],
"luks":[{"name":"safe","device":"/dev/d","wipeVolume":true,"keyFile":{"source":"data:,k"}}],
"filesystems":[{"device":"/dev/e","format":"xfs","path":"/var/srv/data","wipeFilesystem":true},{"device":"/dev/f","format":"none","wipeFilesystem":true}],
"directories":[{"path":"/srv/data/db","overwrite":true},{"path":"/var/srv/data","overwrite":true},{"path":"/var/srv","overwrite":true}],
"files":[{"path":"/etc/imgctl/node.json"},{"path":"/var/srv/data/old"},{"path":"/var/srv/data/new"}]}}`

// withDisks has the given signatures on its devices, and notes what each stage of Ignition is shown.
type withDisks struct {
	*machine
	signatures map[string]string
	shown      map[string][]types.Storage
}

func (d withDisks) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	out, err := d.machine.Run(ctx, program, args...)
	if program == "wipefs" && slices.Contains(args, "--no-act") {
		return []byte(d.signatures[args[len(args)-1]]), err
	}
	if program == "ignition" {
		var config types.Config
		data, _ := d.root.ReadFile(fetchedPath)
		if json.Unmarshal(data, &config) != nil || len(config.Systemd.Units) != 1 {
			d.t.Errorf("%s gets %s", args[2], data)
		}
		stage := strings.TrimPrefix(args[2], "--stage=")
		d.shown[stage] = append(d.shown[stage], config.Storage)
	}
	return out, err
}

func afterReset(t *testing.T, signatures map[string]string) withDisks {
	m := newMachine(t)
	m.fetched = wipingConfig
	m.write(sysroot+WasResetPath, "")
	return withDisks{m, signatures, map[string][]types.Storage{}}
}

// provision returns the problem, and the devices that each run of the disks stage was shown.
func (d withDisks) provision() (problem string, devices []string) {
	if err := (Stage{Root: d.root, System: d, TPM: NoTPM{}, Say: func(text string) { d.said += text + "\n" }}).Run(d.t.Context()); err != nil {
		d.t.Fatal(err)
	}
	for _, storage := range d.shown["disks"] {
		data, _ := json.Marshal(storage)
		devices = append(devices, strings.Join(regexp.MustCompile(`/dev/\w|wipeVolume|wipeFilesystem`).FindAllString(string(data), -1), " "))
	}
	text, _ := d.root.ReadFile(nodeconfig.ProblemPath)
	return string(text), devices
}

func TestAfterAResetWhatExistsIsOnlyOpenedAndMounted(t *testing.T) {
	d := afterReset(t, map[string]string{"/dev/a": "gpt\ngpt\nPMBR\n", "/dev/b": raidMember, "/dev/d": luksVolume, "/dev/e": "xfs\n", "/dev/f": "ext4\n"})
	d.write(sysroot+"/var/srv/data/db/table", "")
	d.write(sysroot+"/var/srv/data/old", "")
	if err := os.Symlink("/var/srv", d.root.Path(sysroot+"/srv")); err != nil {
		t.Fatal(err)
	}
	problem, devices := d.provision()
	if problem != "" || !slices.Equal(devices, []string{"/dev/d"}) || !slices.Contains(d.calls, "mdadm --assemble --run /dev/md/data /dev/b") {
		t.Fatalf("problem %q, devices %q, calls %q", problem, devices, d.calls)
	}
	if mounted := d.shown["mount"][0].Filesystems; mounted[0].Device != "/dev/e" || !strings.Contains(d.said, "keeping the filesystem on /dev/e") {
		t.Errorf("mounted %+v, said %s", mounted, d.said)
	}
	if last := d.shown["files"][0]; len(last.Directories) > 0 || len(last.Files) != 2 || last.Files[1].Path != "/var/srv/data/new" || len(last.Luks) != 1 {
		t.Errorf("the files stage gets %+v", last)
	}
}

func TestAfterAResetBlankDevicesAreSetUpLayerByLayer(t *testing.T) {
	if problem, devices := afterReset(t, nil).provision(); problem != "" || !slices.Equal(devices, []string{"/dev/a", "/dev/b /dev/c", "/dev/d", "/dev/e"}) {
		t.Errorf("problem %q, devices %q", problem, devices)
	}
}

func TestAfterAResetSomethingElseOnADeviceStopsTheConfig(t *testing.T) {
	for _, device := range []string{"/dev/c", "/dev/d", "/dev/e"} {
		problem, devices := afterReset(t, map[string]string{device: "gpt\n"}).provision()
		if !strings.Contains(problem, device+" holds gpt") || strings.Contains(strings.Join(devices, " "), device) {
			t.Errorf("problem %q, devices %q", problem, devices)
		}
	}
	d := afterReset(t, map[string]string{"/dev/d": luksVolume})
	d.fetched = strings.Replace(wipingConfig, `"source":"data:,k"`, "", 1)
	if problem, devices := d.provision(); !strings.Contains(problem, "no keyFile") || slices.Contains(devices, "/dev/d") {
		t.Errorf("problem %q, devices %q", problem, devices)
	}
}

func TestDeviceThatCannotBeReadIsNotBlank(t *testing.T) {
	d := afterReset(t, nil)
	d.failing, d.failure = "wipefs", errors.New("I/O error")
	if problem, devices := d.provision(); !strings.Contains(problem, "cannot tell what /dev/a holds") || len(devices) > 0 {
		t.Errorf("problem %q, devices %q", problem, devices)
	}
}

func TestWithoutAResetTheConfigAppliesInFull(t *testing.T) {
	d := afterReset(t, map[string]string{"/dev/e": "ext4"})
	_ = d.root.Remove(sysroot + WasResetPath)
	if problem, devices := d.provision(); problem != "" || len(devices) != 1 || !strings.Contains(devices[0], "/dev/e wipeFilesystem") {
		t.Errorf("problem %q, devices %q", problem, devices)
	}
}

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/vm"
)

func TestRunRefusesImpossibleShapes(t *testing.T) {
	for want, args := range map[string][]string{
		"--control-planes 1 or more": {"--control-planes", "0", "--workers", "1"},
		"--workers 0 or more":        {"--workers", "-1"},
		"at most 32 machines":        {"--workers", "9223372036854775807"},
	} {
		cmd := newRunCommand()
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		cmd.SetArgs(args)
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
}

func TestConsolesAreNamedOnlyAmongSeveral(t *testing.T) {
	for workers, want := range []string{"s] [1/9] identity\n", "s] cp1     | [1/9] identity\n"} {
		var said strings.Builder
		s := runSession{runFlags: &runFlags{}, cmd: newRunCommand(), plan: localcluster.NewPlan(localcluster.Shape{ControlPlanes: 1, Workers: workers}, vm.Config{})}
		s.cmd.SetErr(&said)
		s.console("cp1")("login: imgctl: [1/9] identity")
		s.console("cp1")("a kernel message")
		if !strings.HasSuffix(said.String(), want) {
			t.Errorf("got %q, want %q", &said, want)
		}
	}
}

func TestAFailedRunNamesEachNodeAndKeepsItsConsole(t *testing.T) {
	host, ok := vm.FindHost()
	if !ok {
		disktest.Missing(t, "QEMU or OVMF")
	}
	blank := disktest.WriteFile(t, "blank", make([]byte, disk.MiB))
	plan := localcluster.NewPlan(localcluster.Shape{ControlPlanes: 1, Workers: 1}, vm.Config{Dir: t.TempDir(), Image: blank, MemoryMiB: 128, Offline: true})
	clusterFile, err := plan.Init(t.TempDir(), "flannel")
	if err == nil {
		err = plan.ReadCredentials(clusterFile)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := runSession{runFlags: &runFlags{output: t.TempDir(), timeout: time.Millisecond}, cmd: newRunCommand(), plan: plan}
	s.cmd.SetContext(t.Context())
	s.cmd.SetErr(t.Output())
	err = s.boot(host)
	for _, name := range []string{"cp1", "worker1"} {
		if err == nil || !strings.Contains(err.Error(), name+": the node is not ready (--timeout") {
			t.Errorf("nothing of %s is in the error %v", name, err)
		}
		if _, err := os.Stat(filepath.Join(s.output, name+"-console.log")); err != nil {
			t.Error(err)
		}
	}
}

//go:build e2e

package test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/vm"
)

// debugVariable gives the machines of `imgctl run` a shell, and keeps a failed fleet running until
// the file that the log names is removed.
const debugVariable = "IMGCTL_TEST_DEBUG"

// fleetLimit, in the guests' time, only keeps a hung cluster from holding up the other tests.
const fleetLimit = 15 * time.Minute

// fleet is a control plane and perhaps a worker, which has a second disk.
type fleet struct {
	*localcluster.Cluster
	*clusterAPI
	clusterFile string
	kubeconfig  []byte
}

func qemu(t testing.TB) vm.Host { return vm.HostIn(lockedTools(t, builder.VMTools)) }

// equipment changes the control plane's machine, and returns lines for the cluster file.
type equipment func(*localcluster.Machine) string

// bootFleet returns once every node is ready.
func bootFleet(t *testing.T, workers int, image built, profile string, equip ...equipment) *fleet {
	dir, start := t.TempDir(), time.Now()
	plan := localcluster.NewPlan(localcluster.Shape{ControlPlanes: 1, Workers: workers},
		vm.Config{Dir: dir, Image: image.path(builder.DefaultFormat), Offline: true, DebugShell: true})
	must(t, plan.CheckMemory())
	f := &fleet{clusterAPI: &clusterAPI{t: t, slowdown: plan.Accel().Slowdown}}
	var err error
	f.clusterFile, err = plan.Init(filepath.Join(dir, "cluster"), profile)
	must(t, err)
	for _, add := range equip {
		text, err := os.ReadFile(f.clusterFile)
		must(t, errors.Join(err, os.WriteFile(f.clusterFile, append(text, add(&plan.Machines[0])...), 0o644)))
	}
	must(t, plan.ReadCredentials(f.clusterFile))
	dataDisk := filepath.Join(dir, "data.raw")
	must(t, errors.Join(os.WriteFile(dataDisk, nil, 0o600), os.Truncate(dataDisk, 64*disk.MiB)))
	if workers > 0 {
		plan.Machines[1].DataDisks = []string{dataDisk}
	}
	for i, m := range plan.Machines {
		t.Logf("%s will have a root shell at %s", m.Hostname, filepath.Join(m.Dir, vm.ShellSocketName))
		plan.Machines[i].Console = func(line string) { t.Logf("[%4.0fs] %-7s | %s", time.Since(start).Seconds(), m.Hostname, line) }
	}

	// The machines outlast the test's context, so that they can be held.
	f.Cluster, err = plan.Boot(context.WithoutCancel(t.Context()), qemu(t))
	must(t, err)
	t.Cleanup(f.Kill)
	t.Cleanup(func() { holdIfFailed(t, filepath.Join(dir, "hold")) })
	f.resetLimit()

	f.kubeconfig, err = f.WaitReady(f.ctx)
	must(t, err)
	f.connect(f.kubeconfig)
	return f
}

// resetLimit gives the fleet its time anew.
func (f *fleet) resetLimit() {
	var cancel context.CancelFunc
	f.ctx, cancel = context.WithTimeout(f.t.Context(), max(bootLimit, f.hostTime(fleetLimit)))
	f.t.Cleanup(cancel)
}

func holdIfFailed(t *testing.T, path string) {
	if !t.Failed() || os.Getenv(debugVariable) == "" {
		return
	}
	t.Logf("the machines run until %s is removed", path)
	for err := os.WriteFile(path, nil, 0o600); err == nil; _, err = os.Stat(path) {
		time.Sleep(time.Second)
	}
}

func (f *fleet) shell(m *localcluster.Member, command string) string {
	f.t.Helper()
	return (&machine{Node: m.Node(), t: f.t, ctx: f.ctx}).shell(command)
}

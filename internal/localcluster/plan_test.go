package localcluster

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/vm"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPlansOwnSettingsFitIt(t *testing.T) {
	for shape, want := range map[Shape]string{
		{1, 0}: "cp1 10.0.2.15 0,",
		{1, 1}: "cp1 10.0.2.15 2560,worker1 10.0.2.16 2048,",
		{3, 0}: "cp1 10.0.2.15 2560,cp2 10.0.2.16 2560,cp3 10.0.2.17 2560,",
		{2, 1}: "cp1 10.0.2.15 2560,cp2 10.0.2.16 2560,worker1 10.0.2.17 2048,",
	} {
		plan := NewPlan(shape, vm.Config{Dir: t.TempDir()})
		path, err := plan.Init(t.TempDir(), "cilium-kpr")
		must(t, err)
		settings, err := cluster.Load(path)
		must(t, err)
		must(t, plan.CheckFit(settings))
		must(t, plan.ReadCredentials(path))
		var got string
		for _, m := range plan.Machines {
			got += fmt.Sprintf("%s %s %d,", m.Hostname, m.Address(), m.MemoryMiB)
			if first := plan.Machines[0]; len(m.Ignition) == 0 || bytes.Equal(m.Ignition, first.Ignition) != (m.Role == first.Role) {
				t.Errorf("%v: %s does not have its role's config", shape, m.Hostname)
			}
		}
		if got != want {
			t.Errorf("%v: got %s, want %s", shape, got, want)
		}
	}
}

func TestSlowdown(t *testing.T) {
	for _, c := range []struct {
		Shape
		cores, want int
	}{{Shape{3, 0}, 2, 12}, {Shape{3, 1}, 2, 14}, {Shape{1, 1}, 2, 6}, {Shape{3, 1}, 64, vm.DefaultSlowdown}} {
		if got := c.slowdown(c.cores); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestMachinesMustFitInMemory(t *testing.T) {
	const sixteenGiB = "MemFree: 1 kB\nMemAvailable:   16777216 kB\n"
	plan := NewPlan(Shape{3, 1}, vm.Config{})
	must(t, plan.checkMemory(sixteenGiB, "max\n"))
	must(t, plan.checkMemory("", ""))
	for _, err := range []error{plan.checkMemory("MemAvailable: 8388608 kB\n", ""), plan.checkMemory(sixteenGiB, "8589934592\n")} {
		if err == nil || !strings.Contains(err.Error(), "need 11776 MiB of memory, and this host has 8192") {
			t.Errorf("got %v", err)
		}
	}
}

package localcluster

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/goccy/go-yaml"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/internal/vm"
)

// The memory of each of several machines, unless that is given.
const (
	ControlPlaneMemoryMiB = 2560
	WorkerMemoryMiB       = 2048
)

// Shape is how many machines of each role a cluster has.
type Shape struct{ ControlPlanes, Workers int }

// Size is the number of machines.
func (s Shape) Size() int { return s.ControlPlanes + s.Workers }

// slowdown gives each emulated control plane what one has alone on two cores, and a worker half.
func (s Shape) slowdown(cores int) int {
	load := vm.DefaultSlowdown * (2*s.ControlPlanes + s.Workers)
	return max(vm.DefaultSlowdown, (load+cores-1)/cores)
}

// Plan is the machines of a cluster, before they boot.
type Plan struct {
	// Machines lists the control planes first. Each one's Hostname is its node's name.
	Machines []Machine
	Operator pki.Credential
}

// Machine is a planned machine.
type Machine struct {
	vm.Config
	Role nodeconfig.Role
}

// NewPlan makes machines cp1, cp2, worker1 and so on from base. Several share a switch, and have
// folders of those names in base.Dir.
func NewPlan(shape Shape, base vm.Config) *Plan {
	if shape.Size() == 1 {
		base.Hostname, base.Slowdown = "cp1", cmp.Or(base.Slowdown, vm.DefaultSlowdown)
		return &Plan{Machines: []Machine{{base, nodeconfig.ControlPlane}}}
	}
	base.Switch, base.Slowdown = new(vm.Switch), cmp.Or(base.Slowdown, shape.slowdown(runtime.GOMAXPROCS(0)))
	plan := &Plan{}
	add := func(count int, role nodeconfig.Role, prefix string, memoryMiB int) {
		for i := range count {
			m := Machine{base, role}
			m.Hostname, m.Seat = prefix+strconv.Itoa(i+1), len(plan.Machines)
			m.Dir, m.MemoryMiB = filepath.Join(base.Dir, m.Hostname), cmp.Or(base.MemoryMiB, memoryMiB)
			plan.Machines = append(plan.Machines, m)
		}
	}
	add(shape.ControlPlanes, nodeconfig.ControlPlane, "cp", ControlPlaneMemoryMiB)
	add(shape.Workers, nodeconfig.Worker, "worker", WorkerMemoryMiB)
	return plan
}

// Accel is how all of the machines will run.
func (p *Plan) Accel() vm.Accel { return vm.ChooseAccel(p.Machines[0].Slowdown) }

func (p *Plan) peers() (addresses []string) {
	for _, m := range p.Machines {
		if m.Role == nodeconfig.ControlPlane {
			addresses = append(addresses, m.Address().String())
		}
	}
	return addresses
}

// Init makes a cluster file for the machines, with fresh secrets, in dir. It returns its path.
func (p *Plan) Init(dir, profileRef string) (string, error) {
	path := filepath.Join(dir, cluster.FileName)
	if err := cluster.Init(dir, "local", profileRef); err != nil || len(p.Machines) == 1 {
		return path, err
	}
	var settings struct {
		ControlPlane struct {
			Peers       []string `yaml:"peers"`
			Schedulable bool     `yaml:"schedulable,omitempty"`
		} `yaml:"controlPlane"`
	}
	settings.ControlPlane.Peers = p.peers()
	settings.ControlPlane.Schedulable = len(p.peers()) == len(p.Machines)
	added, err := yaml.Marshal(settings)
	if err != nil {
		return "", fmt.Errorf("encode the peers: %w", err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, append(text, added...), 0o644)
}

// ReadCredentials sets Operator, and gives all machines of a role the same Ignition config.
func (p *Plan) ReadCredentials(clusterFile string) error {
	configs := map[nodeconfig.Role][]byte{}
	for i, m := range p.Machines {
		if configs[m.Role] == nil {
			var err error
			if configs[m.Role], p.Operator, err = credentials(clusterFile, m.Role); err != nil {
				return err
			}
		}
		p.Machines[i].Ignition = configs[m.Role]
	}
	return nil
}

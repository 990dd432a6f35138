package manifests

import (
	"cmp"
	"fmt"
)

// smallestMachine is the least that a control plane runs on.
var smallestMachine = Capacity{CPUs: 2, MemoryBytes: 2 << 30}

// enforcedMemoryMiB is the least default for a reservation that is also a limit. The usual one is
// for a steady state, and first boot's Helm or an image pull would be killed under it.
const enforcedMemoryMiB = 512

// reservations is the part of the kubelet's config that depends on the machine.
type reservations struct {
	KubeReserved         reserved          `json:"kubeReserved"`
	SystemReserved       reserved          `json:"systemReserved"`
	EvictionHard         map[string]string `json:"evictionHard"`
	KubeReservedCgroup   string            `json:"kubeReservedCgroup,omitempty"`
	SystemReservedCgroup string            `json:"systemReservedCgroup,omitempty"`
}

type reserved struct {
	CPU    string `json:"cpu"`
	Memory string `json:"memory"`
}

func reserve(machine Capacity, enforced enforcement) reservations {
	cpus := cmp.Or(machine.CPUs, smallestMachine.CPUs)
	memory := cmp.Or(machine.MemoryBytes, smallestMachine.MemoryBytes) >> 20
	// Past 16 GiB, it is the limit on pods and not the memory that sizes the daemons.
	const knee = 16 << 10
	return reservations{
		KubeReserved:         enforced.kube.reserved(60+10*cpus, 192+min(memory, knee)/25+max(memory-knee, 0)/100),
		SystemReserved:       enforced.system.reserved(40+5*cpus, min(96+memory/100, 1024)),
		EvictionHard:         map[string]string{"memory.available": fmt.Sprint(min(max(memory/40, 100), 500), "Mi")},
		KubeReservedCgroup:   enforced.kube.cgroup(),
		SystemReservedCgroup: enforced.system.cgroup(),
	}
}

func (s enforcedSlice) reserved(milliCPUs int, memoryMiB int64) reserved {
	if s.limitsMemory {
		memoryMiB = max(memoryMiB, enforcedMemoryMiB)
	}
	return reserved{CPU: fmt.Sprint(milliCPUs, "m"), Memory: fmt.Sprint(memoryMiB, "Mi")}
}

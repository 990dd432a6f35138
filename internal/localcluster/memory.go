package localcluster

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// overheadMiB is QEMU's own memory for each machine, which under emulation is mostly translated code.
const overheadMiB = 512

var availableLine = regexp.MustCompile(`(?m)^MemAvailable:\s+(\d+) kB$`)

// CheckMemory refuses several machines that the host cannot hold. A host that does not tell is trusted.
func (p *Plan) CheckMemory() error {
	meminfo, _ := os.ReadFile("/proc/meminfo")
	// In a container, this is the container's limit.
	limit, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	return p.checkMemory(string(meminfo), string(limit))
}

func (p *Plan) checkMemory(meminfo, limit string) error {
	match := availableLine.FindStringSubmatch(meminfo)
	if match == nil || len(p.Machines) == 1 {
		return nil
	}
	kiB, _ := strconv.ParseInt(match[1], 10, 64)
	free, needed := kiB>>10, int64(0)
	if bytes, err := strconv.ParseInt(strings.TrimSpace(limit), 10, 64); err == nil {
		free = min(free, bytes>>20)
	}
	for _, m := range p.Machines {
		needed += int64(m.MemoryMiB) + overheadMiB
	}
	if needed > free {
		return fmt.Errorf("%d machines need %d MiB of memory, and this host has %d MiB to give; boot fewer, lower --memory, or end other programs",
			len(p.Machines), needed, free)
	}
	return nil
}

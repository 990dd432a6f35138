package initrd

import (
	"io"
	"strconv"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/disk"
)

// partitionPlan tells systemd-repart what the disk should hold. It matches partitions by type in
// the files' order, so slot A must be listed for slot B to be added.
func partitionPlan(arch string, slotSize int64) map[string]tree.Node {
	set := func(name, value string) *unit.UnitOption { return unit.NewUnitOption("Partition", name, value) }
	file := func(options ...*unit.UnitOption) tree.Node {
		data, _ := io.ReadAll(unit.Serialize(options)) // It reads from memory.
		return tree.File(data, 0o644)
	}
	slot := func(kind string, size int64) tree.Node {
		bytes := strconv.FormatInt(size, 10)
		return file(set("Type", kind), set("Label", disk.EmptyLabel), set("SizeMinBytes", bytes), set("SizeMaxBytes", bytes))
	}
	root, hash := slot(disk.RootType(arch), slotSize), slot(disk.HashType(arch), disk.HashSize(slotSize))
	return map[string]tree.Node{
		"/usr/lib/repart.d/10-root-a.conf": root,
		"/usr/lib/repart.d/11-hash-a.conf": hash,
		"/usr/lib/repart.d/20-root-b.conf": root,
		"/usr/lib/repart.d/21-hash-b.conf": hash,
		"/usr/lib/repart.d/30-state.conf": file(set("Type", disk.StateType), set("Label", disk.StateLabel), set("Format", "ext4"),
			set("SizeMinBytes", strconv.FormatInt(disk.MinStateSize, 10))),
	}
}

package disk

import "slices"

// GPT partition types, in the lower case that systemd and udev use.
const (
	BIOSType = "21686148-6449-6e6f-744e-656564454649"
	ESPType  = "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"
	// StateType is imgctl's own. systemd-repart matches partitions by type, and would take a
	// partition of a common type that a user added for the state.
	StateType = "7d1b6e52-3c0a-4f87-9b64-a5e2c81d90f3"
)

// GPT partition labels. Both slots carry the same ones: a UKI finds its slot by UUID.
const (
	BIOSLabel  = "imgctl-bios"
	ESPLabel   = "imgctl-esp"
	RootLabel  = "imgctl-root"
	HashLabel  = "imgctl-hash"
	StateLabel = "imgctl-state"
	// EmptyLabel marks the partitions of a slot that holds nothing, as systemd-sysupdate does.
	EmptyLabel = "_empty"
)

// slotTypes follows the UAPI Discoverable Partitions Specification.
var slotTypes = map[string]struct{ root, hash string }{
	"amd64": {"4f68bce3-e8cd-4db1-96e7-fbcaf984b709", "2c7357ed-ebd2-46d9-aec1-23d437ec2bf5"},
	"arm64": {"b921b045-1df0-41c3-af44-4c6f280d3fae", "df3300ce-d69f-4c92-978c-9bfb0f38d820"},
}

// RootType is the type of a root partition for a GOARCH, or empty if there is none.
func RootType(arch string) string { return slotTypes[arch].root }

// HashType is the type of a root's dm-verity partition for a GOARCH, or empty if there is none.
func HashType(arch string) string { return slotTypes[arch].hash }

// GUID is a UUID as UEFI and the GPT store it, with the first three fields little-endian.
func GUID(id [16]byte) []byte {
	slices.Reverse(id[:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id[:]
}

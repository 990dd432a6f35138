//go:build !amd64

package vm

// measureTSCKHz returns the rate of an emulated guest's time stamp counter. On an arm64 host, QEMU
// counts nanoseconds.
func measureTSCKHz() int { return 1_000_000 }

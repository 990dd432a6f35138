//go:build !linux

package vm

import "syscall"

// processAttributes keep a terminal's Ctrl-C from QEMU. Only Linux can also end QEMU when its
// parent is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

package vm

import "syscall"

// processAttributes keep a terminal's Ctrl-C from QEMU, and have the kernel end QEMU when the
// thread that started it ends, however that comes about.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

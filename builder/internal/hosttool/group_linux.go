package hosttool

import "syscall"

// processGroup also ends the program when imgctl is killed, so that it cannot go on writing to a
// folder whose lock has passed to another build.
func processGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

package vm

import (
	"os"
	"os/exec"
	"path/filepath"
)

const qemuName = "qemu-system-x86_64"

// Host is a QEMU and a UEFI firmware to run machines with. Its paths are absolute.
type Host struct {
	// QEMU is the start of the command line.
	QEMU []string
	// Env is added to QEMU's environment.
	Env []string
	// DataDirs are where QEMU looks for its own data files.
	DataDirs []string
	// FirmwareCode is OVMF without Secure Boot, and FirmwareVars the template of its variables.
	FirmwareCode, FirmwareVars string
	// ARM says that its machines are arm64.
	ARM bool
}

// firmwares are where distributions keep OVMF. Code and variables of different builds do not mix.
var firmwares = []struct{ dir, code, vars string }{
	{"usr/share/OVMF", "OVMF_CODE_4M.fd", "OVMF_VARS_4M.fd"},                 // Debian, Ubuntu
	{"usr/share/edk2/ovmf", "OVMF_CODE.fd", "OVMF_VARS.fd"},                  // Fedora
	{"usr/share/edk2/x64", "OVMF_CODE.4m.fd", "OVMF_VARS.4m.fd"},             // Arch
	{"usr/share/qemu", "ovmf-x86_64-4m-code.bin", "ovmf-x86_64-4m-vars.bin"}, // SUSE
	{"usr/share/OVMF", "OVMF_CODE.fd", "OVMF_VARS.fd"},                       // older releases
	{"usr/share/qemu", "edk2-x86_64-code.fd", "edk2-i386-vars.fd"},           // QEMU's own
	{"usr/local/share/qemu", "edk2-x86_64-code.fd", "edk2-i386-vars.fd"},
	{"opt/homebrew/share/qemu", "edk2-x86_64-code.fd", "edk2-i386-vars.fd"},
}

// FindHost returns the QEMU and OVMF that are installed on this machine, if both are.
func FindHost() (Host, bool) {
	qemu, err := exec.LookPath(qemuName)
	if err != nil {
		return Host{}, false
	}
	code, vars, ok := findFirmware("/")
	if !ok {
		return Host{}, false
	}
	return Host{QEMU: []string{qemu}, FirmwareCode: code, FirmwareVars: vars}, true
}

func findFirmware(root string) (code, vars string, ok bool) {
	for _, f := range firmwares {
		code, vars = filepath.Join(root, f.dir, f.code), filepath.Join(root, f.dir, f.vars)
		if exists(code) && exists(vars) {
			return code, vars, true
		}
	}
	return "", "", false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// HostIn returns Debian 13's qemu-system-x86 and ovmf, unpacked with their dependencies under
// root. They run through their own loader, so this machine's libraries do not matter.
func HostIn(root string) Host {
	// QEMU runs in the machine's folder. Abs fails only without a working directory, and then
	// Start reports the missing files.
	if abs, err := filepath.Abs(root); err == nil {
		root = abs
	}
	lib := filepath.Join(root, "usr/lib/x86_64-linux-gnu")
	debian := firmwares[0]
	return Host{
		QEMU: []string{filepath.Join(lib, "ld-linux-x86-64.so.2"), "--library-path", lib, filepath.Join(root, "usr/bin", qemuName)},
		// Debian builds the emulator itself as a module.
		Env:          []string{"QEMU_MODULE_DIR=" + filepath.Join(lib, "qemu")},
		DataDirs:     []string{filepath.Join(root, "usr/share/qemu"), filepath.Join(root, "usr/share/seabios"), filepath.Join(root, "usr/lib/ipxe/qemu")},
		FirmwareCode: filepath.Join(root, debian.dir, debian.code),
		FirmwareVars: filepath.Join(root, debian.dir, debian.vars),
	}
}

package vm

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// commandLine returns QEMU's arguments. QEMU runs in the machine's folder and names its files
// relative to it, so that the folder's own path can be of any length and hold any character.
func commandLine(host Host, cfg Config, accel Accel) []string {
	args := slices.Concat(host.QEMU, accel.qemuArgs(cfg.SecureBoot), []string{
		// -S holds the guest until the monitor is listening for its failures.
		"-S", "-nodefaults", "-no-user-config", "-display", "none",
		"-smp", strconv.Itoa(cfg.CPUs),
		"-m", strconv.Itoa(cfg.MemoryMiB),
	}, firmwareArgs(host, cfg), tpmArgs(cfg), driveArgs(cfg), networkArgs(cfg), []string{
		"-device", "virtio-rng-pci",
		"-chardev", "socket,id=monitor,fd=3",
		"-mon", "chardev=monitor,mode=control",
		"-chardev", "stdio,id=console,signal=off",
		"-serial", "chardev:console",
	})
	for i, path := range cfg.DataDisks {
		id := "data" + strconv.Itoa(i)
		args = append(args, "-drive", "if=none,format=raw,id="+id+",file="+escape(path), "-device", "virtio-blk-pci,drive="+id+",serial="+id)
	}
	if !cfg.Epoch.IsZero() {
		now := cfg.Epoch.Add(cfg.Ahead + time.Since(cfg.Epoch)/time.Duration(accel.Slowdown))
		args = append(args, "-no-reboot", "-rtc", "base="+now.UTC().Format("2006-01-02T15:04:05"))
	}
	for _, dir := range host.DataDirs {
		args = append(args, "-L", dir)
	}
	if len(cfg.Ignition) > 0 {
		args = append(args, "-fw_cfg", "name=opt/com.coreos/config,file="+ignitionName)
	}
	for _, table := range cfg.SMBIOS {
		args = append(args, "-smbios", table)
	}
	kernelArgs := accel.KernelArgs()
	if cfg.DebugShell {
		args = append(args,
			"-chardev", "socket,id=shell,server=on,wait=off,path="+ShellSocketName+",logfile="+shellLogName,
			"-serial", "chardev:shell")
		port := "ttyS1"
		if host.ARM {
			port = "ttyAMA1"
		}
		kernelArgs = append(kernelArgs, "systemd.debug_shell="+port)
	}
	if kernelArgs = append(kernelArgs, cfg.KernelArgs...); len(kernelArgs) > 0 {
		args = append(args, "-smbios", "type=11,value=io.systemd.stub.kernel-cmdline-extra="+escape(strings.Join(kernelArgs, " ")))
	}
	return args
}

// escape quotes a value in one of QEMU's comma-separated options.
func escape(value string) string { return strings.ReplaceAll(value, ",", ",,") }

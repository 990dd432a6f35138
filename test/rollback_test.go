//go:build e2e

package test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/vm"
)

const (
	firstImage      labImage = "first"
	badKernelImage  labImage = "bad-kernel"
	badKubeletImage labImage = "bad-kubelet"
	secondImage     labImage = "second"
)

// bakedArgs gives a boot under a BIOS what the VM runner passes only to a UKI.
func bakedArgs(more ...string) string {
	// systemd complains of a mask that it is given twice.
	clock := slices.DeleteFunc(vm.ChooseAccel(vm.DefaultSlowdown).KernelArgs(), func(arg string) bool { return strings.HasPrefix(arg, "systemd.mask=") })
	args, _ := json.Marshal(slices.Concat(clock, []string{"systemd.debug_shell=ttyS1"}, more))
	return "kernel: {args: " + string(args) + "}\n"
}

func TestRollBackOneNode(t *testing.T) {
	if !isolated() {
		firstImage.build(t, "qcow2", bakedArgs())
		badKernelImage.build(t, "update", bakedArgs("initcall_blacklist=populate_rootfs")) // It panics for want of its initrd.
		secondImage.build(t, "update", bakedArgs("lab.second=1"))
		badKubeletImage.write(t, "broken.conf", "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --no-such-flag\n")
		badKubeletImage.build(t, "update", bakedArgs()+"files: [{source: broken.conf, path: /usr/lib/systemd/system/kubelet.service.d/broken.conf}]\n")
		qemu(t)
		runIsolated(t)
		return
	}
	l := bootLab(t, 0, firstImage)
	node := l.Members[0]

	l.stage("a bad flag's value is undone", func() {
		l.edit(`\z`, "components: {apiServer: {args: {runtime-config: nonsense/v1=maybe}}}\n")
		wantText(t, l.refused("apply", "--health-timeout", "30s"), "kube-apiserver last logged", "maybe")
		if strings.Contains(l.shell(node, "cat /etc/kubernetes/manifests/kube-apiserver.yaml /etc/imgctl/node.json"), "nonsense") {
			t.Error("the node has kept the value")
		}
		l.edit(`(?m)^components: .*\n\z`, "")
	})

	l.stage("a kernel that fails, under UEFI", func() {
		wantText(t, l.refused("upgrade", badKernelImage.dir()), "did not boot")
		l.wantRunning(node, firstImage)
	})

	l.stage("a kubelet that fails, under a BIOS", func() {
		// The machine has that firmware from its next boot on.
		node.BIOS = true
		wantText(t, l.refused("upgrade", badKubeletImage.dir(), "--health-timeout", "75s"), "no-such-flag")
		l.wantRunning(node, firstImage)
		l.shell(node, "test ! -e /sys/firmware/efi")
	})

	l.stage("a kernel that fails, under a BIOS", func() {
		wantText(t, l.refused("upgrade", badKernelImage.dir()), "did not boot")
		l.wantRunning(node, firstImage)
	})

	l.stage("a good upgrade afterwards", func() {
		node.BIOS = false
		l.order("upgrade", secondImage.dir())
		l.wantRunning(node, secondImage)
	})

	l.stage("a rollback on an order", func() {
		l.order("rollback", "--yes")
		l.wantRunning(node, firstImage)
		if l.slots(node).CanRollBack {
			t.Error("a second rollback would go forward again")
		}
	})
}

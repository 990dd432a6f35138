//go:build e2e

package test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

const ownProfile = `apiVersion: imgctl/v1
kind: Profile
name: own
extends: cilium-kpr
packages: [jq]
kernel:
  args: [own.marker=1]
  modules: [vfio_pci]
files:
  - {source: noise, path: /usr/share/noise, mode: "0640"}
`

func TestOwnProfileAndAFlippedByte(t *testing.T) {
	dir := t.TempDir()
	// Noise does not compress, so it can be found on the disk.
	noise := disktest.Noise(1, 1<<20)
	must(t, os.WriteFile(dir+"/noise", noise, 0o600))
	must(t, os.WriteFile(dir+"/own.yaml", []byte(ownProfile), 0o644))
	build := []string{"build", "--profile", dir + "/own.yaml", "--format", "raw", "-o", dir}
	stale, _ := output(t, command(t, build...))
	wantText(t, stale, "is stale", "jq", "imgctl lock --profile")
	imgctl(t, "lock", "--profile", dir+"/own.yaml")
	imgctl(t, build...)
	image := readBuilt(t, dir)

	boot := func() *machine {
		m := newMachine(t, image.path("raw"))
		m.config.Ignition = nil
		m.boot()
		return m
	}
	m := boot()
	wantText(t, m.shell("systemctl is-system-running --wait; jq -n 6*7; cat /proc/cmdline; lsmod; stat -c %a /usr/share/noise; sha256sum /usr/share/noise"),
		"running\n42\n", "own.marker=1", "vfio_pci ", "\n640\n", fmt.Sprintf("%x", sha256.Sum256(noise)))
	m.Kill()

	slot := disk.NewLayout(image.Image.SlotSize).A.Root
	root, err := os.ReadFile(partition(t, image, disk.Extent{Offset: slot.Offset, Size: disk.GiB}))
	must(t, err)
	at := bytes.Index(root, noise[500_000:500_032])
	if at < 0 {
		t.Fatal("the file is not on the disk")
	}
	disktest.Flip(t, image.path("raw"), slot.Offset+int64(at))
	if _, err := output(t, command(t, "verify", image.path("raw"))); err == nil {
		t.Error("verify accepts the altered image")
	}
	m = boot()
	wantText(t, m.shell("! sha256sum /usr/share/noise && dmesg | grep verity"), "Input/output error", "is corrupted")
}

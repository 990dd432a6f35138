//go:build e2e

package test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/vm"
)

const (
	signedImage     labImage = "signed"
	signedNextImage labImage = "signed-next"
)

// buildSigned keeps its keys between runs, as it does the images.
func (i labImage) buildSigned(t *testing.T, formats, settings string) {
	keys := filepath.Join(workDir+"-lab", "keys")
	if _, err := os.Stat(keys); err != nil {
		imgctl(t, "keys", "-o", keys)
	}
	i.buildOn(t, "flannel", formats, settings, "--keys", keys)
}

const secureBootIsOn = "grep -q '\\[integrity\\]' /sys/kernel/security/lockdown && journalctl --dmesg | grep -q 'Secure boot enabled'"

func TestSecureBootRunsOnlyWhatWasSigned(t *testing.T) {
	signedImage.buildSigned(t, "raw,qcow2,iso", "")
	image := readBuilt(t, signedImage.dir())
	first := newMachine(t, image.path("raw"))
	first.startCluster("flannel")
	first.config.SecureBoot = true
	first.boot()
	first.await("] images")
	first.shell(secureBootIsOn)
	first.Kill()
	enrolled, err := os.ReadFile(filepath.Join(first.config.Dir, vm.VariablesName))
	must(t, err)
	enforcing := func(t *testing.T, path string) *machine {
		m := newMachine(t, path)
		m.startCluster("flannel")
		m.config.SecureBoot = true
		must(t, os.WriteFile(filepath.Join(m.config.Dir, vm.VariablesName), enrolled, 0o600))
		return m
	}

	t.Run("the ISO", func(t *testing.T) {
		m := enforcing(t, "")
		m.config.Boot, m.config.Medium = vm.FromCD, image.path("iso")
		m.boot()
		m.await("] images")
		m.shell(secureBootIsOn)
	})
	t.Run("an altered UKI", func(t *testing.T) {
		altered := filepath.Join(t.TempDir(), "altered.raw")
		disktest.Run(t, "cp", "--sparse=always", image.path("raw"), altered)
		file, err := os.Open(altered)
		must(t, err)
		defer file.Close()
		esp, start := disk.NewLayout(image.Image.SlotSize).ESP, make([]byte, 16*disk.MiB)
		_, err = file.ReadAt(start, esp.Offset)
		must(t, err)
		// The UKI's own command line ends at a NUL, and GRUB's copy does not.
		at := bytes.Index(start, []byte("panic=10\x00"))
		if at < 0 {
			t.Fatal("the UKI's command line is not in the start of the ESP")
		}
		disktest.Flip(t, altered, esp.Offset+int64(at))
		m := enforcing(t, altered)
		m.boot()
		m.await("Access denied")
		if strings.Contains(m.said(), "imgctl: ") {
			t.Error("it ran")
		}
	})
}

// lastSaid waits for a pattern on the console of any boot, and returns its group in the last match.
func (l lab) lastSaid(m *localcluster.Member, pattern string) string {
	for ; l.ctx.Err() == nil; time.Sleep(time.Second) {
		log, _ := os.ReadFile(filepath.Join(m.Dir, vm.ConsoleLogName))
		if found := regexp.MustCompile(pattern).FindAllSubmatch(log, -1); found != nil {
			return string(found[len(found)-1][1])
		}
	}
	l.t.Fatalf("%s never said %s", m.Hostname, pattern)
	return ""
}

func TestEncryptedStateFollowsItsTPM(t *testing.T) {
	if !isolated() {
		signedImage.buildSigned(t, "raw,qcow2,iso", "")
		signedNextImage.buildSigned(t, "update", "kernel: {args: lab.second=1}\n")
		qemu(t)
		runIsolated(t)
		return
	}
	keyboard, typist, err := os.Pipe()
	must(t, err)
	l := bootLab(t, 0, signedImage, func(m *localcluster.Machine) string {
		m.SecureBoot, m.TPM, m.Keyboard = true, t.TempDir(), keyboard
		return "state: {encryption: tpm}\n"
	})
	node := l.Members[0]
	wantText(t, l.shell(node, secureBootIsOn+" && findmnt --noheadings --output SOURCE /var && cryptsetup status imgctl-state"), "/dev/mapper/imgctl-state", "LUKS2")

	l.stage("an upgrade", func() {
		l.order("upgrade", signedNextImage.dir())
		l.wantRunning(node, signedNextImage)
	})
	l.stage("a rollback", func() {
		l.order("rollback", "--yes")
		l.wantRunning(node, signedImage)
	})
	l.stage("another TPM, and the recovery key", func() {
		l.shell(node, "sync")
		node.Kill()
		node.TPM = t.TempDir()
		must(t, node.PowerOn())
		code := l.lastSaid(node, `another TPM(?s:.*?)recovery-key (\S+)`)
		key := strings.TrimSpace(imgctl(t, "secrets", "recovery-key", "-f", l.clusterFile, code))
		fmt.Fprintln(typist, key)
		l.lastSaid(node, "(sealed to this TPM)")
		node.Kill()
		if log, _ := os.ReadFile(filepath.Join(node.Dir, vm.ConsoleLogName)); bytes.Contains(log, []byte(key)) {
			t.Error("the console has shown the key")
		}
		must(t, node.PowerOn())
	})
}

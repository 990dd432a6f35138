package diskimage

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	testRootSize = 3 << 20
	testSlotSize = 8 << 20
)

func testSpec(t *testing.T) Spec {
	t.Helper()
	return Spec{
		Root:          disktest.WriteFile(t, "root.erofs", disktest.Noise(1, testRootSize)),
		Kernel:        disktest.Noise(2, 300_001),
		Initrd:        disktest.Noise(3, 200_003),
		Stub:          disktest.EFIProgram(disktest.Noise(4, 512)),
		Loader:        disktest.EFIProgram(disktest.Noise(5, 512)),
		OSRelease:     []byte("ID=debian\n"),
		KernelRelease: "6.12.0-amd64",
		KernelArgs:    []string{"console=ttyS0,115200", "quiet"},
		Image: imagemeta.Image{
			APIVersion: imagemeta.APIVersion, Kind: imagemeta.KindImage, Profile: "test", Arch: "amd64", Origin: "source",
			SlotSize: testSlotSize,
			Versions: map[string]string{"kubernetes": "v1.36.3", "cilium": "v1.20.5"},
		},
	}
}

// build writes disk.<format> for each format, and returns the path without the extension.
func build(t *testing.T, spec Spec, formats ...string) (string, Result) {
	t.Helper()
	stem := filepath.Join(t.TempDir(), "disk.")
	var targets []Target
	for _, format := range formats {
		targets = append(targets, Target{format, stem + format})
	}
	result, err := Write(t.Context(), spec, targets, nil)
	if err != nil {
		t.Fatal(err)
	}
	return stem, result
}

func isInvalidInput(err error) bool {
	_, ok := errors.AsType[inputError](err)
	return ok
}

func TestBytesDependOnTheSpecAlone(t *testing.T) {
	_, first := build(t, testSpec(t), "qcow2")
	// go-diskfs takes its clock from here.
	t.Setenv("SOURCE_DATE_EPOCH", "1234567890")
	if _, second := build(t, testSpec(t), "qcow2"); !slices.Equal(first.Files, second.Files) {
		t.Errorf("two builds differ: %v and %v", first.Files, second.Files)
	}
}

func TestRootHashCoversWhatIsOutsideTheRoot(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*Spec){
		"nothing":  func(*Spec) {},
		"initrd":   func(s *Spec) { s.Initrd[0]++ },
		"argument": func(s *Spec) { s.KernelArgs = nil },
	} {
		spec := testSpec(t)
		change(&spec)
		_, result := build(t, spec)
		if other, ok := seen[result.RootHash]; ok {
			t.Errorf("changing %s and %s gives one root hash", name, other)
		}
		seen[result.RootHash] = name
	}
}

func TestWriteRefusesBadInput(t *testing.T) {
	for want, change := range map[string]func(*Spec, *Target){
		"set 'slotSize: 1GiB'":  func(s *Spec, _ *Target) { s.Image.SlotSize = 2 * disk.MiB },
		"whole number of MiB":   func(s *Spec, _ *Target) { s.Image.SlotSize++ },
		"use amd64 or arm64":    func(s *Spec, _ *Target) { s.Image.Arch = "mips" },
		"control character":     func(s *Spec, _ *Target) { s.KernelArgs = []string{"a\nb"} },
		"image's own root hash": func(s *Spec, _ *Target) { s.KernelArgs = []string{"roothash=00"} },
		"shorten kernel.args":   func(s *Spec, _ *Target) { s.KernelArgs = []string{strings.Repeat("x", 2000)} },
		"use qcow2 or raw":      func(_ *Spec, target *Target) { target.Format = "vdi" },
	} {
		spec, target := testSpec(t), Target{"qcow2", filepath.Join(t.TempDir(), "disk")}
		change(&spec, &target)
		_, err := Write(t.Context(), spec, []Target{target}, nil)
		if !isInvalidInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want invalid input with %q", err, want)
		}
	}
}

func TestWriteRefusesAnotherArchitecturesStub(t *testing.T) {
	spec := testSpec(t)
	spec.Image.Arch = "arm64"
	if _, err := Write(t.Context(), spec, nil, nil); err == nil || !strings.Contains(err.Error(), "is for amd64") {
		t.Errorf("got %v", err)
	}
}

func TestProgressRisesToItsTotal(t *testing.T) {
	var last, total int64
	_, err := Write(t.Context(), testSpec(t), []Target{{"qcow2", filepath.Join(t.TempDir(), "disk")}}, func(done, of int64) {
		if done < last || done > of {
			t.Errorf("%d of %d after %d", done, of, last)
		}
		last, total = done, of
	})
	if err != nil || last != total || total < 2*testRootSize {
		t.Errorf("ended at %d of %d; error %v", last, total, err)
	}
}

func TestCancelledWriteLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := t.TempDir()
	targets := []Target{{"raw", filepath.Join(dir, "a")}, {"qcow2", filepath.Join(dir, "b")}}
	_, err := Write(ctx, testSpec(t), targets, func(done, _ int64) {
		if done > 10*testRootSize {
			cancel()
		}
	})
	if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("error %v, and left %v", err, left)
	}
}

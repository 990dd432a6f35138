//go:build e2e

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/sbomtest"
)

func (b built) document(t *testing.T, format string) []byte {
	for _, file := range b.Documents {
		if file.Format == format {
			data, err := os.ReadFile(filepath.Join(b.dir, file.Name))
			must(t, err)
			return data
		}
	}
	t.Fatalf("the build has no %s", format)
	return nil
}

func checkDocuments(t *testing.T, image built) {
	cyclone, spdx := image.document(t, imagemeta.FormatCycloneDX), image.document(t, imagemeta.FormatSPDX)
	sbomtest.CycloneDX(t, cyclone)
	sbomtest.SPDX(t, spdx)
	for _, bill := range []string{string(cyclone), string(spdx)} {
		for purl, listed := range map[string]bool{
			"pkg:deb/debian/systemd@": true, "pkg:deb/debian/xfsprogs@": true, "pkg:golang/stdlib@": true,
			"pkg:golang/k8s.io/kubernetes@" + image.Image.Versions["kubernetes"]: true, "pkg:oci/etcd@" + image.Image.Containers["etcd"].Digest: true,
			// The lock pins these, and no file of theirs is baked.
			"pkg:deb/debian/python3": false, "pkg:deb/debian/qemu": false,
		} {
			if strings.Contains(bill, purl) != listed {
				t.Errorf("%s is listed: %t", purl, !listed)
			}
		}
	}
	subjects := sbomtest.Provenance(t, image.document(t, imagemeta.FormatProvenance))
	for _, file := range image.Files {
		if subjects[file.Name] != file.SHA256 {
			t.Errorf("the provenance has %q for %s", subjects[file.Name], file.Name)
		}
	}
}

// Only Go's build cache is shared with the first build, as compiling twice would take too long.
func TestAirGapGivesTheSameBytes(t *testing.T) {
	const online labImage = "online"
	bundle := filepath.Join(online.dir(), "lab.bundle")
	if !isolated() {
		online.build(t, "qcow2", "")
		imgctl(t, "bundle", "export", "--profile", online.profile(), "-o", bundle)
		defer os.Remove(bundle)
		runIsolated(t)
		return
	}
	out := t.TempDir()
	t.Setenv("IMGCTL_CACHE", t.TempDir())
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Cleanup(func() { _ = exec.Command("go", "clean", "-modcache").Run() })
	refusal, _ := output(t, command(t, "build", "--profile", online.profile(), "-o", out, "--offline"))
	wantText(t, refusal, "the build is offline")
	imgctl(t, "build", "--profile", online.profile(), "-o", out, "--offline", "--bundle", bundle)
	want, err := os.ReadFile(filepath.Join(online.dir(), imagemeta.ChecksumsName))
	if got, _ := os.ReadFile(filepath.Join(out, imagemeta.ChecksumsName)); err != nil || string(got) != string(want) {
		t.Errorf("error %v, sums:\n%s\nwant:\n%s", err, got, want)
	}
	wantText(t, imgctl(t, "diff", readBuilt(t, out).path("qcow2"), readBuilt(t, online.dir()).path("qcow2")), "Nothing differs")
}

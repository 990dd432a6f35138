package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

func TestInspectAndVerifyRefuseWhatIsNoImage(t *testing.T) {
	for _, c := range []struct {
		data, want string
		code       int
	}{
		{"some text", "is not an imgctl image", exitInvalid},
		{"QFI\xfb and no more", "is truncated", exitFailure},
	} {
		path := disktest.WriteFile(t, "image", []byte(c.data))
		for _, command := range []string{"inspect", "verify"} {
			var stdout, stderr bytes.Buffer
			code := Run(t.Context(), []string{command, path}, &stdout, &stderr)
			if code != c.code || stdout.Len() > 0 || !strings.Contains(stderr.String(), c.want) {
				t.Errorf("%s of %q: exit %d, stdout %q, stderr %q", command, c.data, code, &stdout, &stderr)
			}
		}
	}
}

func TestVerifyJSONGivesAVerdictEitherWay(t *testing.T) {
	var verdict struct {
		OK              bool
		Error, RootHash string
	}
	var stdout, stderr bytes.Buffer
	code := Run(t.Context(), []string{"verify", "--json", t.TempDir()}, &stdout, &stderr)
	if err := json.Unmarshal(stdout.Bytes(), &verdict); err != nil || code != exitInvalid || verdict.OK || verdict.Error == "" {
		t.Errorf("exit %d, stdout %q, error %v", code, &stdout, err)
	}

	stdout.Reset()
	if err := printVerdict(&stdout, builder.Verification{RootHash: "abc"}, nil); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(stdout.Bytes(), &verdict); err != nil || !verdict.OK || verdict.RootHash != "abc" {
		t.Errorf("stdout %q, error %v", &stdout, err)
	}
}

func TestInspectPrintsSortedTables(t *testing.T) {
	var out bytes.Buffer
	err := printImageInfo(&out, builder.ImageInfo{
		RootSize: 1<<20 + 1, SectorSize: 512, BIOS: true, CommandLine: "quiet\x1b[2J",
		Image: imagemeta.Image{
			SlotSize:   4 << 30,
			Versions:   map[string]string{"kubernetes": "v1.36.3", "cilium": "v1.20.5"},
			Containers: map[string]imagemeta.Container{"pause": {Repository: "imgctl.invalid/pause", Tag: "1"}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`quiet\x1b[2J`, "512-byte sectors\n", "UEFI, legacy BIOS\n", "2 MiB of 4096 MiB\n", "cilium      v1.20.5\nkubernetes  v1.36.3\n", "pause      imgctl.invalid/pause:1\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestInspectShowsNoDiskForAnUpdateFile(t *testing.T) {
	var out bytes.Buffer
	if err := printImageInfo(&out, builder.ImageInfo{Format: imagemeta.FormatUpdate, UKISize: 1 << 20}); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"imgctl upgrade": true, "  1 MiB\n": true, "sectors": false, "UEFI": false, "PARTITION": false} {
		if strings.Contains(out.String(), text) != want {
			t.Errorf("want %t for %q in:\n%s", want, text, &out)
		}
	}
}

package initrd

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/installer"
)

func TestKernelFindsThePinAfterArchivesOfAnyLength(t *testing.T) {
	want := installer.Pin{APIVersion: installer.APIVersion, RootHash: "ab", RootName: "test-amd64.root"}
	pinned, err := pinArchive(want)
	if err != nil {
		t.Fatal(err)
	}
	for _, length := range []int{1, 2, 3, 4, archiveAlignment - 1, archiveAlignment, archiveAlignment + 1} {
		compressed := bytes.Repeat([]byte{0xff}, length)
		all := concatenate(compressed, compressed, pinned)
		last := bytes.TrimLeft(all, "\x00\xff")
		if at := len(all) - len(last); at%4096 != 0 || bytes.Count(all[:at], compressed) != 2 {
			t.Fatalf("the pin's archive follows %x", all[:at])
		}
		dir := t.TempDir()
		disktest.Run(t, "cpio", "--extract", "--no-preserve-owner", "--directory", dir, "--file", disktest.WriteFile(t, "pin.cpio", last))
		var got installer.Pin
		if data, _ := os.ReadFile(filepath.Join(dir, installer.PinPath)); json.Unmarshal(data, &got) != nil || got != want {
			t.Errorf("the pin is %s", data)
		}
	}
}

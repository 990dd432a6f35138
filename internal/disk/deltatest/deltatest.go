// Package deltatest makes small update files.
package deltatest

import (
	"bytes"
	"encoding/hex"
	"io"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/uki"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/installer"
)

// Sizes of every image's slot, and of the kernel that all share.
const (
	SlotSize   = 16 * disk.MiB
	KernelSize = 200_001
)

// Update is an update file, opened. It starts with the root file that Pin names.
type Update struct {
	delta.Image
	File []byte
	Pin  installer.Pin
}

// New wraps a root. The seed sets the salt, and the initrd's bytes and size.
func New(t testing.TB, seed byte, root []byte) Update {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	head := bootdisk.Head{
		Image: imagemeta.Image{Profile: "tiny", Arch: "amd64", SlotSize: SlotSize},
		Salt:  verity.Digest{seed}, RootSize: int64(len(root)), Loader: disktest.EFIProgram(nil),
	}
	tree, err := verity.Build(t.Context(), bytes.NewReader(root), head.RootSize, head.Salt, func(int64) {})
	check(err)
	head.RootHash = tree.Root
	head.UKI, err = uki.Assemble(head.Loader, []uki.Section{
		{Name: uki.CmdlineSection, Data: []byte(bootdisk.RootHashArg + tree.Root.String())},
		{Name: uki.InitrdSection, Data: disktest.Noise(seed, 5000+600*int(seed))},
		{Name: uki.LinuxSection, Data: disktest.Noise(255, KernelSize)},
	})
	check(err)
	encoded, pin, err := head.Encode()
	check(err)
	start, err := io.ReadAll(io.NewSectionReader(encoded, 0, encoded.Size()))
	check(err)
	digest, err := hex.DecodeString(pin.Head)
	check(err)
	u := Update{File: slices.Concat(start, root, digest), Pin: pin}
	u.Image, err = delta.OpenUpdate(bytes.NewReader(u.File))
	check(err)
	return u
}

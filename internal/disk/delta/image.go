// Package delta sends an image to a node without the blocks that the node has. docs/image-format.md
// describes the formats.
package delta

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

// Description is what a node must know of an image before it takes it, and checks it against.
type Description struct {
	APIVersion string          `json:"apiVersion"`
	Image      imagemeta.Image `json:"image"`
	RootHash   verity.Digest   `json:"rootHash"`
	Salt       verity.Digest   `json:"salt"`
	RootSize   int64           `json:"rootSize"`
	UKISize    int64           `json:"ukiSize"`
	// UKIDigest is a SHA-256.
	UKIDigest verity.Digest `json:"ukiDigest"`
}

func (d Description) check() error {
	switch {
	case d.APIVersion != imagemeta.APIVersion:
		return fmt.Errorf("its apiVersion is %.40q and not %s", d.APIVersion, imagemeta.APIVersion)
	case d.RootSize <= 0 || d.RootSize > verity.MaxDataSize || d.RootSize%blockSize != 0:
		return fmt.Errorf("it claims a root of %d bytes", d.RootSize)
	case d.UKISize <= 0 || d.UKISize > bootdisk.MaxUKISize:
		return fmt.Errorf("it claims a UKI of %d bytes", d.UKISize)
	}
	return nil
}

// Image is all that a slot needs.
type Image struct {
	Description
	UKI, Root sparse.Sized
}

// OpenUpdate reads and checks an update file's head. The root stays in the file: see Verify.
func OpenUpdate(file sparse.Sized) (Image, error) {
	head, root, err := bootdisk.ReadUpdate(file)
	if err != nil {
		return Image{}, err
	}
	image := Image{UKI: bytes.NewReader(head.UKI), Root: root, Description: Description{
		APIVersion: imagemeta.APIVersion, Image: head.Image, RootHash: head.RootHash, Salt: head.Salt,
		RootSize: head.RootSize, UKISize: int64(len(head.UKI)), UKIDigest: sha256.Sum256(head.UKI),
	}}
	if err := image.check(); err != nil {
		return Image{}, invalid.Errorf("the update file is damaged: %w; build it again", err)
	}
	return image, nil
}

// Verify hashes the root against RootHash.
func (i Image) Verify(ctx context.Context) error {
	tree, err := verity.Build(ctx, i.Root, i.RootSize, i.Salt, func(int64) {})
	if err != nil {
		return fmt.Errorf("reading the root filesystem: %w", err)
	}
	if tree.Root != i.RootHash {
		return invalid.Errorf("the image is damaged: its root filesystem does not match its root hash; copy or build it again")
	}
	return nil
}

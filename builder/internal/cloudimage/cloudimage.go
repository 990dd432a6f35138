// Package cloudimage puts a disk in the container that each cloud imports, and says how to import it.
package cloudimage

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// Format is what one cloud imports.
type Format struct {
	// Name is the value for --format. Suffix ends the file's name, and starts with a dot.
	Name, Suffix string
	// DiskSize is the size of the disk that Encode must be given.
	DiskSize func(slotSize int64) int64
	// Encode writes src to f, which is empty, and every byte of the finished file to digest, in order.
	Encode func(ctx context.Context, f *os.File, digest io.Writer, src sparse.Source, about About) error
	// Import returns the commands that import the file at path, for a POSIX shell. They end in a newline.
	Import func(path string, about About) string
}

// Formats lists the clouds.
var Formats = []Format{aws, gcp, azure, openStack, vmware, proxmox, hetzner}

// About identifies the image on a disk. Each name, date and ID in a container comes from it.
type About struct {
	Image    imagemeta.Image
	RootHash string
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// name is what the clouds call the image. It meets the strictest of their rules, that of Compute
// Engine: a letter, then lower-case letters, digits and inner hyphens, 63 in all.
func (a About) name() string {
	const profileLength, hashLength = 40, 12
	profile := a.Image.Profile[:min(len(a.Image.Profile), profileLength)]
	name := strings.ToLower("imgctl-" + profile + "-" + a.RootHash[:min(len(a.RootHash), hashLength)])
	return strings.TrimRight(notInName.ReplaceAllString(name, "-"), "-")
}

// byArch picks what a command says for the image's architecture.
func (a About) byArch(amd64, arm64 string) string {
	if a.Image.Arch == "arm64" {
		return arm64
	}
	return amd64
}

func (a About) uuid() uuid.UUID {
	const randomVersion = 4
	return uuid.NewHash(sha256.New(), uuid.Nil, []byte(a.RootHash), randomVersion)
}

func (a About) contentID() uint32 {
	id := a.uuid()
	return binary.BigEndian.Uint32(id[:])
}

type streamer func(ctx context.Context, w io.Writer, src sparse.Source, about About) error

// encode is the Encode of a container that is written from start to end.
func (write streamer) encode(ctx context.Context, f *os.File, digest io.Writer, src sparse.Source, about About) error {
	return write(ctx, io.MultiWriter(f, digest), src, about)
}

// Package formats writes an image in each output format.
package formats

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/builder/internal/cloudimage"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/qcow2"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

type format struct {
	name  string
	write func(context.Context, *job) error
	// length is set where the file has all of its disk's zeros. Others are about as long as the root file.
	length func(slotSize int64) int64
}

// all lists the formats, the default first.
func all() []format {
	list := []format{
		// Room costs a qcow2 nothing, and lets it boot as it is.
		{name: "qcow2", write: writeDisk(".qcow2", disk.DefaultSize, 512, encodeQCOW2)},
		{name: "raw", write: writeDisk(".raw", disk.ImageSize, 512, encodeRaw), length: disk.ImageSize},
		{name: "raw-4k", write: writeDisk(".4k.raw", disk.ImageSize, 4096, encodeRaw), length: disk.ImageSize},
		{name: imagemeta.FormatISO, write: writeISO},
		{name: imagemeta.FormatPXE, write: writePXE},
		{name: imagemeta.FormatUpdate, write: writeUpdate},
	}
	for _, cloud := range cloudimage.Formats {
		next := format{name: cloud.Name, write: writeDisk(cloud.Suffix, cloud.DiskSize, 512, cloud.Encode)}
		if filepath.Ext(cloud.Suffix) == ".vhd" {
			next.length = cloud.DiskSize
		}
		list = append(list, next)
	}
	return list
}

// Names lists the formats, the default first.
func Names() (names []string) {
	for _, format := range all() {
		names = append(names, format.name)
	}
	return names
}

// Fits reports whether a format exists for an architecture. The imports of these three are for x86 alone.
func Fits(name, arch string) bool {
	return arch == "amd64" || !slices.Contains([]string{"azure", "proxmox", "vmware"}, name)
}

// ImportCommands returns the shell commands that import a format from dir, if it is a cloud's.
func ImportCommands(manifest imagemeta.Manifest, dir, name string) string {
	i := slices.IndexFunc(cloudimage.Formats, func(cloud cloudimage.Format) bool { return cloud.Name == name })
	file, built := manifest.File(name)
	if i < 0 || !built {
		return ""
	}
	return cloudimage.Formats[i].Import(filepath.Join(dir, file.Name), cloudimage.About{Image: manifest.Image, RootHash: manifest.RootHash})
}

func fileName(image imagemeta.Image, suffix string) string { return image.Stem() + suffix }

// encoder writes src to f, and every byte of the finished file to digest, in order.
type encoder func(ctx context.Context, f *os.File, digest io.Writer, src sparse.Source, about cloudimage.About) error

func writeDisk(suffix string, size func(slotSize int64) int64, sectorSize int, encode encoder) func(context.Context, *job) error {
	return func(ctx context.Context, j *job) error {
		src, err := j.Content.Disk(size(j.Image.SlotSize), sectorSize)
		if err != nil {
			return err
		}
		return j.create(ctx, fileName(j.Image, suffix), "", func(f *os.File, digest io.Writer) error {
			return encode(ctx, f, digest, src, cloudimage.About{Image: j.Image, RootHash: j.Content.RootHash()})
		})
	}
}

func encodeQCOW2(ctx context.Context, f *os.File, digest io.Writer, src sparse.Source, _ cloudimage.About) error {
	return qcow2.Write(ctx, io.MultiWriter(f, digest), src)
}

// encodeRaw leaves holes for the zeros, which only the digest sees.
func encodeRaw(ctx context.Context, f *os.File, digest io.Writer, src sparse.Source, _ cloudimage.About) error {
	if err := f.Truncate(src.Size()); err != nil {
		return err
	}
	// Hashing the zeros takes longer than writing the data.
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return sparse.Copy(ctx, digest, nil, src) })
	both.Go(func() error {
		if err := sparse.Copy(ctx, io.Discard, f, src); err != nil {
			return err
		}
		return f.Sync()
	})
	return both.Wait()
}

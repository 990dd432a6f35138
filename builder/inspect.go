package builder

import (
	"context"

	"github.com/imgctl/imgctl/builder/internal/diskimage"
)

type (
	// ImageInfo is what an image holds.
	ImageInfo = diskimage.Info
	// Partition is an entry of an image's partition table.
	Partition = diskimage.Partition
	// Verification says which parts of an image were found whole.
	Verification = diskimage.Report
)

// Inspect describes a raw, qcow2 or update file. It reads only headers; Verify reads the rest.
func Inspect(path string) (ImageInfo, error) { return diskimage.Inspect(path) }

// Verify checks such a file against the digests that it carries, and against a SHA256SUMS
// beside it that lists it. Any damage is an error.
func Verify(ctx context.Context, path string) (Verification, error) {
	return diskimage.Verify(ctx, path)
}

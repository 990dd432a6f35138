package cloudimage

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/sparsetar"
)

var gcp = Format{
	Name:     "gcp",
	Suffix:   ".gcp.tar.gz",
	DiskSize: disk.DefaultSize,
	Encode:   streamer(writeTarball).encode,
	Import:   importGCP,
}

func writeTarball(ctx context.Context, w io.Writer, src sparse.Source, about About) error {
	if src.Size()%disk.GiB != 0 {
		return fmt.Errorf("a disk for Compute Engine holds whole GiB, and this one has %d bytes", src.Size())
	}
	// The compressor writes a few hundred bytes at a time.
	buffered := bufio.NewWriterSize(w, sparse.ChunkSize)
	compressed, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := sparsetar.Write(ctx, compressed, src, "disk.raw", about.Image.Date); err != nil {
		return err
	}
	if err := compressed.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

func importGCP(path string, about About) string {
	return script(path, about, []setting{{"BUCKET", "a Cloud Storage bucket"}},
		`gcloud storage cp "$file" "gs://$BUCKET/$name.tar.gz"`,
		wrapped(`gcloud compute images create "$name" --source-uri "gs://$BUCKET/$name.tar.gz"`,
			`--architecture `+about.byArch("X86_64", "ARM64")+` --guest-os-features UEFI_COMPATIBLE,GVNIC,VIRTIO_SCSI_MULTIQUEUE`))
}

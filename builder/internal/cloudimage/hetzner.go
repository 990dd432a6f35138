package cloudimage

import (
	"context"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

var hetzner = Format{
	Name:   "hetzner",
	Suffix: ".hetzner.raw.zst",
	// The snapshot has the size of the server's disk, not of what was written to it.
	DiskSize: disk.ImageSize,
	Encode:   streamer(writeZstd).encode,
	Import:   importHetzner,
}

func writeZstd(ctx context.Context, w io.Writer, src sparse.Source, _ About) error {
	compressed, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	compressed.ResetContentSize(w, src.Size())
	if err := sparse.Copy(ctx, compressed, nil, src); err != nil {
		return err
	}
	return compressed.Close()
}

// importHetzner writes the disk from a new server's rescue system, since Hetzner imports nothing.
func importHetzner(path string, about About) string {
	settings := []setting{
		{"SSH_KEY", "the name of your SSH key in the project"},
		{"SERVER_TYPE", "the " + about.byArch("x86", "Arm") + " server type with the smallest disk that you will use, such as " + about.byArch("cx23", "cax11")},
	}
	return script(path, about, settings,
		wrapped(`hcloud server create --name "$name" --type "$SERVER_TYPE" --image debian-13`,
			`--ssh-key "$SSH_KEY" --start-after-create=false`),
		`hcloud server enable-rescue --ssh-key "$SSH_KEY" "$name"`,
		`hcloud server poweron "$name"`,
		`address=$(hcloud server ip "$name")`,
		// The rescue system's host key is new at each boot, and nothing secret is sent to it.
		wrapped(`ssh -o ConnectionAttempts=180 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null`,
			`"root@$address" 'blkdiscard -f /dev/sda && zstd -dc > /dev/sda && sync' < "$file"`),
		`hcloud server poweroff "$name"`,
		`hcloud server create-image --type snapshot --description "$name" "$name"`,
		`hcloud server delete "$name"`)
}

package operate

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/secureboot"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	updateSuffix = ".update"
	makeUpdate   = "make one with `imgctl build --format update`"
)

// update is an image to upgrade to.
type update struct {
	image delta.Image
	slot  nodeapi.Slot
	file  *os.File
	// verdicts saves hashing the UKI for each node. It is keyed by the certificates.
	verdicts map[string]error
}

// openUpdate takes a file, or a build's folder that holds one, and verifies all of it.
func openUpdate(ctx context.Context, path string) (u update, err error) {
	if path, err = findUpdate(path); err != nil {
		return u, err
	}
	if u.file, err = os.Open(path); err != nil {
		return u, invalid.Mark(err)
	}
	data, err := sparse.FromFile(u.file)
	if err == nil {
		u.image, err = delta.OpenUpdate(data)
	}
	if err == nil {
		err = u.image.Verify(ctx)
	}
	if err != nil {
		_ = u.file.Close()
		return u, fmt.Errorf("%s: %w", path, err)
	}
	u.slot, u.verdicts = nodeapi.SlotOf(u.image.RootHash.String(), u.image.Image), map[string]error{}
	return u, nil
}

func (u update) signedBy(trusted [][]byte) error {
	key := string(slices.Concat(trusted...))
	if _, known := u.verdicts[key]; !known {
		u.verdicts[key] = secureboot.VerifyProgram(u.image.UKI, trusted)
	}
	return u.verdicts[key]
}

func findUpdate(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", invalid.Errorf("%w; name an update, or %s", err, makeUpdate)
	} else if !info.IsDir() {
		return path, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", err
	}
	var found []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), updateSuffix) {
			found = append(found, entry.Name())
		}
	}
	switch len(found) {
	case 0:
		return "", invalid.Errorf("%s holds no %s file; %s", path, updateSuffix, makeUpdate)
	case 1:
		return filepath.Join(path, found[0]), nil
	}
	return "", invalid.Errorf("%s holds several updates (%s); name one", path, list(found))
}

// stage fills a node's idle slot, sending only the blocks that the node lacks.
func (r *rollout) stage(ctx context.Context, n *member, u update) error {
	r.notef("%s: staging the image", n)
	ctx, cancel := context.WithTimeout(ctx, r.pace.Timeout)
	defer cancel()
	client := r.call(n.machine)
	var inventory delta.Inventory
	err := client.Inventory(ctx, func(from io.Reader) (err error) {
		inventory, err = delta.ReadInventory(from)
		return err
	})
	var sent int64
	if err == nil {
		_, err = client.Stage(ctx, func(to io.Writer) (err error) {
			sent, err = delta.Write(to, u.image, inventory)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("stage the image on %s, which goes on running its own: %w", n, err)
	}
	r.resultf("%s has the image in its idle slot; sent %.1f of %.1f MiB.", n, mebibytes(sent), mebibytes(u.image.RootSize))
	return nil
}

func mebibytes(size int64) float64 { return float64(size) / (1 << 20) }

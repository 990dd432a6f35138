package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"filippo.io/age"

	"github.com/imgctl/imgctl/internal/backup"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Snapshot writes an encrypted backup to a new file. An empty ref means any control plane.
func (c *Cluster) Snapshot(ctx context.Context, path, ref string, which nodeapi.BackupRequest) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return invalid.Errorf("%s exists, and a backup is never overwritten; name a new file", path)
	} else if err != nil {
		return invalid.Errorf("%w; name a file in a folder that you can write to", err)
	}
	defer func() {
		if err != nil {
			_, _ = file.Close(), os.Remove(path)
		}
	}()
	sources, err := c.backupSources(ctx, ref)
	if err != nil {
		return err
	}
	key, made, err := c.secrets.BackupKey()
	if err != nil {
		return err
	}
	if made {
		c.resultf("The secrets folder has a new key, without which no backup can be read. Back up secrets/ again, and keep it apart from the backups.")
	}
	sealed, err := age.Encrypt(file, key.Recipient())
	if err != nil {
		return err
	}
	var description backup.Description
	var m machine
	// Each control plane saves snapshots of its own.
	for _, m = range sources {
		err = c.call(m).Backup(ctx, which, func(archive io.Reader) (err error) {
			description, err = readBackup(io.TeeReader(archive, sealed))
			return err
		})
		if nodeapi.CodeOf(err) != nodeapi.CodeNotFound {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("get a backup from %s: %w", m, err)
	}
	if err := cmp.Or(sealed.Close(), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	c.resultf("Wrote %s from %s: %s.", path, m, describeBackup(description))
	return nil
}

func (c *Cluster) backupSources(ctx context.Context, ref string) ([]machine, error) {
	if ref == "" {
		return c.soundMembers(ctx)
	}
	s, err := c.surveyWith(ctx, ref)
	if err != nil {
		return nil, err
	}
	m, err := c.locate(ctx, s, ref)
	if err == nil && !m.isControlPlane() {
		err = invalid.Errorf("%s is a worker; name a control plane with --node", m)
	}
	return []machine{m}, err
}

// readBackup reads an archive to the end of its stream, where a failure of that would show.
func readBackup(archive io.Reader) (backup.Description, error) {
	description, snapshot, err := backup.Read(archive)
	if err == nil {
		_, err = io.Copy(io.Discard, io.MultiReader(snapshot, archive))
	}
	return description, err
}

func describeBackup(d backup.Description) string {
	return plainText(fmt.Sprintf("the cluster %s as of %s, with Kubernetes %s", d.Cluster, d.Taken.UTC().Format(time.RFC3339), d.Kubernetes))
}

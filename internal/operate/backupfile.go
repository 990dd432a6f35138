package operate

import (
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"filippo.io/age"

	"github.com/imgctl/imgctl/internal/backup"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// backupFile is decrypted anew for each reading, so that its keys never reach the disk.
type backupFile struct {
	backup.Description
	file *os.File
	key  age.Identity
}

func (b backupFile) decrypt() (io.Reader, error) {
	return age.Decrypt(io.NewSectionReader(b.file, 0, math.MaxInt64), b.key)
}

func (b backupFile) writeTo(w io.Writer) error {
	archive, err := b.decrypt()
	if err == nil {
		_, err = io.Copy(w, archive)
	}
	return err
}

// readBackupFile checks all of a backup, and that it is of the cluster in the cluster file.
func (c *Cluster) readBackupFile(file *os.File) (b backupFile, err error) {
	b.file = file
	if b.key, err = c.secrets.ReadBackupKey(); err != nil {
		return b, err
	}
	archive, err := b.decrypt()
	if _, otherKey := errors.AsType[*age.NoIdentityMatchError](err); otherKey {
		return b, invalid.Errorf("%s was encrypted for another key; use the secrets folder with which `imgctl etcd snapshot` wrote it", file.Name())
	}
	if err == nil {
		b.Description, err = readBackup(archive)
	}
	if err != nil {
		return b, invalid.Errorf("%s is not a whole backup from `imgctl etcd snapshot`: %s", file.Name(), plainText(err.Error()))
	}
	if b.Cluster != c.name() {
		return b, invalid.Errorf("%s is a backup of the cluster %q, and this is %s; use that cluster's folder", file.Name(), b.Cluster, c.name())
	}
	if _, newest := c.secrets.Generations(); b.Oldest > newest {
		return b, invalid.Errorf("%s has revoked every generation before %d, and this secrets folder ends at %d; use the folder in which `imgctl secrets rotate` last ran",
			file.Name(), b.Oldest, newest)
	}
	config, err := c.file.NodeConfig(nodeconfig.ControlPlane)
	if err != nil {
		return b, err
	}
	fixed := config.Fixed()
	for _, field := range slices.Sorted(maps.Keys(fixed)) {
		if was, named := b.Fixed[field]; named && was != fixed[field] && field != nodeconfig.KubeProxyMode {
			return b, invalid.Errorf("%s has %s %q, and the backup %q; put the backup's value in the file, and install the control planes with that",
				c.file.Path, field, fixed[field], was)
		}
	}
	return b, nil
}

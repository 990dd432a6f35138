package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/imgctl/imgctl/internal/invalid"
)

const backupKeyFile = "backup.key"

// ReadBackupKey returns the key that the cluster's backups are encrypted to.
func (s *Secrets) ReadBackupKey() (*age.X25519Identity, error) {
	data, err := s.read(backupKeyFile)
	if err != nil {
		return nil, err
	}
	// The parser's errors can quote the file.
	if found, err := age.ParseIdentities(bytes.NewReader(data)); err == nil && len(found) == 1 {
		if identity, ok := found[0].(*age.X25519Identity); ok {
			return identity, nil
		}
	}
	return nil, invalid.Errorf("%s does not hold one age key; %s", filepath.Join(s.dir, backupKeyFile), restore)
}

// BackupKey is ReadBackupKey, but makes the key if the folder has none. It never replaces one.
func (s *Secrets) BackupKey() (identity *age.X25519Identity, made bool, err error) {
	path := filepath.Join(s.dir, backupKeyFile)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		err := addBackupKey(path)
		if made = err == nil; !made && !errors.Is(err, fs.ErrExist) {
			return nil, false, fmt.Errorf("make the backup key: %w; run imgctl where it can write to %s", err, s.dir)
		}
	}
	identity, err = s.ReadBackupKey()
	return identity, made, err
}

// addBackupKey returns once the key is on disk, since a backup is lost without it.
func addBackupKey(path string) error {
	data, err := newBackupKey()
	if err != nil {
		return err
	}
	var made creation
	if err := made.write(path, newFile{mode: 0o600, data: data}); err != nil {
		made.undo()
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Not every system can sync a folder.
		_ = dir.Close()
	}
	return nil
}

// newBackupKey returns a file as age-keygen writes it.
func newBackupKey() ([]byte, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "# public key: %s\n%s\n", identity.Recipient(), identity), nil
}

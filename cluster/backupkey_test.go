package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBackupKey(t *testing.T) {
	secrets, err := OpenSecrets(initialised(t, "prod"))
	if err != nil {
		t.Fatal(err)
	}
	if _, made, err := secrets.BackupKey(); made || err != nil {
		t.Fatalf("after init: made %v, error %v", made, err)
	}
	path := filepath.Join(secrets.dir, backupKeyFile)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	_, err = secrets.ReadBackupKey()
	wantInvalid(t, err, backupKeyFile, restore)

	key, made, err := secrets.BackupKey()
	if !made || err != nil {
		t.Fatalf("in an older folder: made %v, error %v", made, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || !strings.Contains(contents(t, path), key.String()) {
		t.Errorf("got %v, %v", info, err)
	}

	const damaged = "AGE-SECRET-KEY-1S3CRET\n"
	write(t, path, damaged)
	if _, made, err := secrets.BackupKey(); made || err == nil || strings.Contains(err.Error(), "S3CRET") || contents(t, path) != damaged {
		t.Errorf("with a damaged key: made %v, error %v", made, err)
	}
}

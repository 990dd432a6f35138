package cluster

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

func openSecrets(t *testing.T, file string) *Secrets {
	t.Helper()
	secrets, err := OpenSecrets(file)
	if err != nil {
		t.Fatal(err)
	}
	return secrets
}

// wantGenerations reads the folder anew, and checks that each role's credential is of the newest.
func wantGenerations(t *testing.T, file string, oldest, newest int) {
	t.Helper()
	secrets := openSecrets(t, file)
	if gotOldest, gotNewest := secrets.Generations(); gotOldest != oldest || gotNewest != newest {
		t.Errorf("got generations %d to %d, want %d to %d", gotOldest, gotNewest, oldest, newest)
	}
	for _, role := range []pki.Role{pki.Operator, pki.ControlPlane, pki.Worker} {
		if credential, err := secrets.RoleCredential(role); err != nil || credential.Identity().Generation != newest {
			t.Errorf("got %v, %v", credential, err)
		}
	}
}

func TestRotateKeepsOlderFilesAndUnknownFields(t *testing.T) {
	file := initialised(t, "prod")
	secrets := openSecrets(t, file)
	index, oldKey := filepath.Join(secrets.dir, indexFile), filepath.Join(secrets.dir, "worker.1.key")
	before := contents(t, oldKey)
	if err := errors.Join(replaceIn(index, "{", `{"later": [9007199254740993],`), secrets.Rotate(), secrets.Revoke(1)); err != nil {
		t.Fatal(err)
	}
	wantGenerations(t, file, 2, 2)
	if oldest, newest := secrets.Generations(); oldest != 2 || newest != 2 {
		t.Errorf("the open folder has generations %d to %d", oldest, newest)
	}
	if contents(t, oldKey) != before || !strings.Contains(contents(t, index), "9007199254740993") {
		t.Errorf("the older key or the unknown field is lost: %s", contents(t, index))
	}
	for _, name := range []string{indexFile, "worker.2.key"} {
		if info, err := os.Stat(filepath.Join(secrets.dir, name)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestRotationsAtOnceTakeTurns(t *testing.T) {
	file := initialised(t, "prod")
	var runs sync.WaitGroup
	for range 4 {
		secrets := openSecrets(t, file)
		runs.Go(func() {
			if err := secrets.Rotate(); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	wantGenerations(t, file, 1, 5)
}

func TestARotationThatStopsChangesNothingAndCanBeRepeated(t *testing.T) {
	file := initialised(t, "prod")
	secrets := openSecrets(t, file)
	obstacle := filepath.Join(secrets.dir, "worker.2.key")
	if err := os.Mkdir(obstacle, 0o700); err != nil {
		t.Fatal(err)
	}
	if secrets.Rotate() == nil {
		t.Fatal("it wrote over a folder")
	}
	wantGenerations(t, file, 1, 1)
	write(t, filepath.Join(secrets.dir, ".partial"), "cut short")
	if err := errors.Join(os.Remove(obstacle), secrets.Rotate()); err != nil {
		t.Fatal(err)
	}
	wantGenerations(t, file, 1, 2)
}

func TestRotateNeedsThisClustersCA(t *testing.T) {
	file, other := initialised(t, "prod"), openSecrets(t, initialised(t, "prod"))
	secrets := openSecrets(t, file)
	if err := os.Remove(filepath.Join(secrets.dir, caKeyFile)); err != nil {
		t.Fatal(err)
	}
	wantInvalid(t, secrets.Rotate(), "ca.key is missing")
	for _, name := range []string{caKeyFile, caCertFile} {
		write(t, filepath.Join(secrets.dir, name), contents(t, filepath.Join(other.dir, name)))
		wantInvalid(t, secrets.Rotate(), "is unusable")
	}
}

func TestRevokeSparesTheNewestAndNeverGoesBack(t *testing.T) {
	file := initialised(t, "prod")
	secrets := openSecrets(t, file)
	wantInvalid(t, secrets.Revoke(1), "secrets rotate")
	if err := errors.Join(secrets.Rotate(), secrets.Rotate(), secrets.Revoke(2), secrets.Revoke(1)); err != nil {
		t.Fatal(err)
	}
	wantInvalid(t, secrets.Revoke(0), "no generation 0")
	wantInvalid(t, secrets.Revoke(4), "no generation 4")
	wantGenerations(t, file, 3, 3)

	_, files := parsedIgnition(t, file)
	credential, err := secrets.RoleCredential(pki.ControlPlane)
	if err != nil || !bytes.Equal(unpack(t, files[nodeconfig.CertPath].Contents), credential.CertPEM()) {
		t.Errorf("the config lacks the newest credential: %v", err)
	}
	if got := string(unpack(t, files[nodeconfig.OldestPath].Contents)); got != "3\n" {
		t.Errorf("the oldest generation is %q", got)
	}
}

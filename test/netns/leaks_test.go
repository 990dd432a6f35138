//go:build e2e

package netns

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wantNoLeaks needs cp1 first, and cp2, cp3, w1 and w2 among the rest.
func wantNoLeaks(t *testing.T, machines ...*machine) {
	cp1, s := machines[0], machines[0].site
	// As a careless program would.
	key := readFile(t, cp1.path("/etc/kubernetes/pki/ca.key"))
	leak := fmt.Sprintf("leak %s\n%sleak's end\n", base64.StdEncoding.EncodeToString(readFile(t, cp1.path("/var/lib/imgctl/encryption.key"))), key)
	writeFile(t, cp1.logs()+"/journal/containerd.service", []byte(leak), 0o644)

	logs := s.imgctl(t, "logs", "cp1") + s.imgctl(t, "logs", "w1") + s.imgctl(t, "logs", "cp1", "--source", "containerd") + s.imgctl(t, "logs", "cp2", "--source", "etcd")
	wantText(t, logs, "node cp1 is ready", "node w1 is ready", "leak's end", `"caller":"etcd`)
	s.order(t, "support-bundle", "-o", "bundle.tar.gz")
	bundle := unpack(t, filepath.Join(s.dir, "bundle.tar.gz"))
	wantText(t, bundle, "node cp3 is ready", "node w2 is ready", "leak's end", "--initial-cluster-state=existing")
	for _, m := range machines {
		wantNoKeyOf(t, m, logs+bundle+m.said())
	}
}

// unpack returns all that is in a tar.gz, as one text.
func unpack(t *testing.T, path string) string {
	zipped, err := gzip.NewReader(bytes.NewReader(readFile(t, path)))
	must(t, err)
	var all strings.Builder
	for archive := tar.NewReader(zipped); ; {
		_, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return all.String()
		}
		must(t, err)
		_, err = io.Copy(&all, archive)
		must(t, err)
	}
}

// wantNoKeyOf looks for the encryption key, and for a line of each private key on a machine's disk.
func wantNoKeyOf(t *testing.T, m *machine, text string) {
	t.Helper()
	keys := 0
	must(t, filepath.WalkDir(m.root, func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) != ".key" {
			return nil
		}
		keys++
		data := readFile(t, path)
		spellings := []string{base64.StdEncoding.EncodeToString(data)}
		if block, _ := pem.Decode(data); block != nil {
			spellings = append(spellings, strings.Split(string(data), "\n")[1])
		}
		for _, spelling := range spellings {
			if strings.Contains(text, spelling) {
				t.Errorf("%s has leaked", path)
			}
		}
		return err
	}))
	if keys < 2 {
		t.Errorf("%s has only %d keys to look for", m.name, keys)
	}
}

package debian

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/ulikunitz/xz"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/fetch"
)

// archive is a signed Debian mirror on loopback, with the suite "test".
type archive struct {
	t     *testing.T
	key   *openpgp.Entity
	store Store

	mutex    sync.Mutex
	files    map[string][]byte
	requests []string
	// indexes is keyed by the path of a suite.
	indexes map[string]string
}

type entry struct {
	header tar.Header
	data   string
}

func regular(name, data string) entry {
	return entry{tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}, data}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) *openpgp.Entity {
	key, err := openpgp.NewEntity("archive", "", "archive@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	check(t, err)
	return key
}

func newArchive(t *testing.T) *archive {
	a := &archive{t: t, key: newKey(t), files: map[string][]byte{}, indexes: map[string]string{}}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	store, err := cache.Open(t.TempDir())
	check(t, err)
	a.store = Store{Cache: store, Mirrors: Mirrors{
		URLs:     map[string]string{MainArchive: server.URL + "/debian", SecurityArchive: server.URL + "/debian-security"},
		Snapshot: server.URL + "/snapshot", Client: fetch.Client{FirstRetry: time.Millisecond},
	}}
	return a
}

func (a *archive) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.requests = append(a.requests, r.URL.Path)
	if data, ok := a.files[r.URL.Path]; ok {
		_, _ = w.Write(data)
	} else {
		http.NotFound(w, r)
	}
}

func (a *archive) tar(entries ...entry) []byte {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, e := range entries {
		check(a.t, writer.WriteHeader(&e.header))
		_, err := writer.Write([]byte(e.data))
		check(a.t, err)
	}
	check(a.t, writer.Close())
	return a.xz(out.Bytes())
}

func (a *archive) xz(data []byte) []byte {
	var out bytes.Buffer
	writer, err := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&out)
	check(a.t, err)
	_, err = writer.Write(data)
	check(a.t, err)
	check(a.t, writer.Close())
	return out.Bytes()
}

// add puts a package in the main archive or the security one, and returns its path on the server.
func (a *archive) add(where, name, version, postinst string, files ...entry) string {
	control := fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: amd64\nMaintainer: none\nDescription: none\n", name, version)
	deb := []byte("!<arch>\n")
	for _, member := range [][2]string{
		{"debian-binary", "2.0\n"},
		{"control.tar.xz", string(a.tar(regular("./control", control), regular("./postinst", postinst)))},
		{"data.tar.xz", string(a.tar(files...))},
	} {
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8o%-10d`\n%s%s", member[0], 0, 0, 0, 0o644, len(member[1]), member[1], "\n"[:len(member[1])%2])
	}
	path := fmt.Sprintf("pool/%s_%s.deb", name, strings.ReplaceAll(version, ":", "_"))
	a.files["/"+where+"/"+path] = deb
	a.indexes["/"+where+"/dists/test"+strings.TrimPrefix(where, MainArchive)] += fmt.Sprintf("%sFilename: %s\nSize: %d\nSHA256: %x\n\n", control, path, len(deb), sha256.Sum256(deb))
	return "/" + where + "/" + path
}

// publish signs every suite with signer, whose key the keyring package holds. edit changes the releases first.
func (a *archive) publish(signer *openpgp.Entity, edit func(string) string) {
	var keyring bytes.Buffer
	check(a.t, a.key.Serialize(&keyring))
	check(a.t, signer.Serialize(&keyring))
	a.add(MainArchive, keyringPackage, "1", "", regular("."+keyringPath, keyring.String()))
	for _, dir := range []string{"/debian/dists/test", "/debian/dists/test-updates", "/debian-security/dists/test-security"} {
		release := "Codename: " + dir[strings.LastIndex(dir, "/")+1:] + "\nValid-Until: Sat, 01 Jan 2050 00:00:00 UTC\nSHA256:\n"
		for component, text := range map[string]string{"main": a.indexes[dir], "non-free-firmware": ""} {
			name, data := component+"/binary-amd64/Packages.xz", a.xz([]byte(text))
			a.files[dir+"/"+name] = data
			release += fmt.Sprintf(" %x %d %s\n", sha256.Sum256(data), len(data), name)
		}
		var signed bytes.Buffer
		writer, err := clearsign.Encode(&signed, signer.PrivateKey, nil)
		check(a.t, err)
		_, err = writer.Write([]byte(edit(release)))
		check(a.t, err)
		check(a.t, writer.Close())
		a.files[dir+"/InRelease"] = signed.Bytes()
	}
}

func unchanged(release string) string { return release }

func (a *archive) query() Query {
	return Query{
		Suite: "test", Arch: "amd64", Now: time.Date(2030, time.March, 4, 5, 6, 7, 0, time.UTC),
		Fingerprints: []string{fmt.Sprintf("%X", a.key.PrimaryKey.Fingerprint)},
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

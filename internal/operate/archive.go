package operate

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"
)

// maxNodeBytes bounds one node's files, unpacked and with their headers.
const maxNodeBytes = 256 << 20

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.@+=-]`)

// archive writes a gzipped tar of plain files. It is safe for concurrent use.
type archive struct {
	mu   sync.Mutex
	gzip *gzip.Writer
	tar  *tar.Writer
	err  error
}

func newArchive(w io.Writer) *archive {
	compressed := gzip.NewWriter(w)
	return &archive{gzip: compressed, tar: tar.NewWriter(compressed)}
}

// add leaves its failure for close to report.
func (a *archive) add(name string, data []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	headerErr := a.tar.WriteHeader(&tar.Header{Name: "support/" + name, Mode: 0o600, Size: int64(len(data)), ModTime: time.Now().Truncate(time.Second)})
	_, err := a.tar.Write(data)
	a.err = cmp.Or(a.err, headerErr, err)
}

// addAll takes the plain files of a node's gzipped tar into a folder, which none of them can leave.
func (a *archive) addAll(folder string, bundle io.Reader) error {
	unpacked, err := gzip.NewReader(bundle)
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: unpacked, N: maxNodeBytes}
	entries := tar.NewReader(limited)
	// A sparse entry gives more than it takes from the stream.
	contents := &io.LimitedReader{R: entries, N: maxNodeBytes}
	for {
		header, err := entries.Next()
		var data []byte
		if err == nil || errors.Is(err, tar.ErrInsecurePath) {
			data, err = io.ReadAll(contents)
		}
		switch {
		case limited.N == 0 || contents.N == 0:
			return fmt.Errorf("the node sent more than %d MiB", maxNodeBytes>>20)
		case errors.Is(err, io.EOF):
			// The end of the stream holds its checksum, and any failure of the call.
			_, err = io.Copy(io.Discard, limited)
			return err
		case err != nil:
			return err
		case header.Typeflag == tar.TypeReg:
			a.add(folder+"/"+fileName(header.Name), data)
		}
	}
}

func (a *archive) close() error { return cmp.Or(a.err, a.tar.Close(), a.gzip.Close()) }

func fileName(name string) string {
	elements := strings.Split(path.Clean("/" + name)[1:], "/")
	for i, element := range elements {
		elements[i] = folderName(element)
	}
	return path.Join(elements[:min(len(elements), 16)]...)
}

// folderName makes one element of a path that means the same on any system.
func folderName(name string) string {
	name = unsafeInName.ReplaceAllString(name, "_")
	if strings.Trim(name, ".") == "" {
		return "_"
	}
	return name[:min(len(name), 200)]
}

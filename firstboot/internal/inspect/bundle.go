package inspect

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	maxPart       = 2 << 20
	maxBundle     = 64 << 20
	partTimeout   = 30 * time.Second
	bundleTimeout = 5 * time.Minute
	// notesName lists the parts that are missing or cut, and why.
	notesName = "notes.txt"
)

// SupportBundle writes a gzipped tar of what it takes to find a fault. Only a failure to write ends it early.
func (i Inspector) SupportBundle(ctx context.Context, w io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, bundleTimeout)
	defer cancel()
	zipped := gzip.NewWriter(w)
	archive, literals := tar.NewWriter(zipped), i.literals()
	var notes strings.Builder
	size := 0
	for _, p := range i.parts(ctx) {
		if ctx.Err() != nil || size+maxPart > maxBundle {
			fmt.Fprintf(&notes, "%s: left out, as a bundle may take %v and hold %d MiB\n", p.name, bundleTimeout, maxBundle>>20)
			continue
		}
		data, err := collect(ctx, p, literals)
		if err != nil {
			fmt.Fprintf(&notes, "%s: %v\n", p.name, err)
		}
		if err != nil && len(data) == 0 {
			continue
		}
		size += len(data)
		if err := addFile(archive, p.name, data); err != nil {
			return err
		}
	}
	data, _ := collect(ctx, part{write: func(_ context.Context, w io.Writer) error { // Memory takes every write.
		_, err := io.WriteString(w, notes.String())
		return err
	}}, literals)
	return errors.Join(addFile(archive, notesName, data), archive.Close(), zipped.Close())
}

// collect returns what it has, also with an error.
func collect(ctx context.Context, p part, literals []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	var end tail
	err := redacting(&end, literals, func(w io.Writer) error { return p.write(ctx, w) })
	if end.written > maxPart {
		return end.data[len(end.data)-maxPart:], errors.Join(err, fmt.Errorf("only its last %d MiB are here", maxPart>>20))
	}
	return end.data, err
}

// tail keeps at least the last maxPart bytes.
type tail struct {
	data    []byte
	written int
}

func (t *tail) Write(p []byte) (int, error) {
	if len(t.data) > maxPart*3/2 {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-maxPart:])]
	}
	t.data = append(t.data, p...)
	t.written += len(p)
	return len(p), nil
}

func addFile(archive *tar.Writer, name string, data []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data)), ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}

package bundle

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/fetch"
	"github.com/imgctl/imgctl/builder/internal/safetar"
	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
)

const (
	unpackedKind = "bundles"
	maxIndexSize = 64 << 20
)

// Unpack returns a folder of the cache that holds a bundle's files. Of a damaged one it keeps nothing.
// That the files are the lock's is checked when each is used.
func Unpack(ctx context.Context, store *cache.Cache, path string, step *progress.Step) (string, error) {
	source, err := os.Open(path)
	if err != nil {
		return "", invalid.Errorf("%w; name a file from `imgctl bundle export`", err)
	}
	defer source.Close()
	entries := tar.NewReader(bufio.NewReaderSize(source, 1<<20))
	list, key, err := readIndex(entries)
	if err != nil {
		return "", invalid.Errorf("%s %w", path, err)
	}
	for _, listed := range list.Files {
		step.Expect(listed.Size)
	}
	dir, err := store.Ensure(ctx, unpackedKind, key, func(dir string) error { return list.unpack(ctx, entries, dir, step) })
	if err != nil && !cache.IsLocal(err) {
		err = fmt.Errorf("the bundle %s is damaged: %w\nCopy or export it again", path, err)
	}
	return dir, err
}

func readIndex(entries *tar.Reader) (list index, key string, err error) {
	var document []byte
	header, err := entries.Next()
	if err == nil && header.Name == indexName {
		document, err = io.ReadAll(io.LimitReader(entries, maxIndexSize))
	}
	switch {
	case err != nil || json.Unmarshal(document, &list) != nil || list.Kind != indexKind:
		err = errors.New("does not start as a bundle does; name a file from `imgctl bundle export`, and decompress it if it is compressed")
	case list.APIVersion != imagemeta.APIVersion:
		err = fmt.Errorf("has version %.40q, and this imgctl reads %s; use the imgctl that exported it", list.APIVersion, imagemeta.APIVersion)
	}
	return list, cache.Key(string(document)), err
}

func (list index) unpack(ctx context.Context, entries *tar.Reader, dir string, step *progress.Step) error {
	for len(list.Files) > 0 && ctx.Err() == nil {
		header, err := entries.Next()
		if err != nil {
			return fmt.Errorf("it breaks off with %d files to go", len(list.Files))
		}
		if err := safetar.Check(header, safetar.Folder); err != nil {
			return err
		}
		want, listed := list.Files[header.Name]
		if !listed || header.Typeflag != tar.TypeReg || header.Size != want.Size {
			return fmt.Errorf("its entry %.200q is not a file that it lists", header.Name)
		}
		delete(list.Files, header.Name)
		if err := save(filepath.Join(dir, header.Name), io.TeeReader(entries, step), want.SHA256); err != nil {
			return fmt.Errorf("%.200s: %w", header.Name, err)
		}
	}
	if header, err := entries.Next(); err == nil && ctx.Err() == nil {
		return fmt.Errorf("its entry %.200q is not a file that it lists", header.Name)
	}
	return ctx.Err()
}

func save(path string, contents io.Reader, want string) error {
	hash := sha256.New()
	err := wholefile.Save(path, io.TeeReader(contents, hash))
	if err == nil && hex.EncodeToString(hash.Sum(nil)) != want {
		return fetch.ErrMismatch
	}
	return err
}

// Package bundle carries a lock's downloads across an air gap. docs/proxies.md describes the file.
package bundle

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/progress"
)

const (
	indexName = "bundle.json"
	indexKind = "Bundle"
)

// index is a bundle's first entry, and lists all others.
type index struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Files      map[string]file `json:"files"`
}

type file struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Contents is what goes into a bundle.
type Contents struct {
	// Blobs holds the paths of downloads.
	Blobs []string
	// Modules maps paths of a Go module proxy to the files that it would serve there.
	Modules map[string]string
}

// Write writes a bundle, which appears whole or not at all.
func Write(ctx context.Context, path string, contents Contents, step *progress.Step) error {
	list, nodes, err := contents.list()
	if err != nil {
		return err
	}
	document, err := json.MarshalIndent(list, "", " ")
	if err != nil {
		return err
	}
	nodes[indexName] = tree.File(document, 0o644)
	for _, node := range nodes {
		step.Expect(node.Size)
	}
	out, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = out.Cleanup() }()
	buffered := bufio.NewWriterSize(out, 1<<20)
	archive := tar.NewWriter(buffered)
	for _, name := range append([]string{indexName}, slices.Sorted(maps.Keys(list.Files))...) {
		header := tar.Header{Name: name, Mode: 0o644, Size: nodes[name].Size, ModTime: tree.Epoch}
		if err := errors.Join(ctx.Err(), archive.WriteHeader(&header)); err != nil {
			return err
		}
		if err := nodes[name].CopyTo(io.MultiWriter(archive, step)); err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), buffered.Flush()); err != nil {
		return err
	}
	return out.CloseAtomicallyReplace()
}

func (c Contents) list() (index, map[string]tree.Node, error) {
	list, nodes := index{APIVersion: imagemeta.APIVersion, Kind: indexKind, Files: map[string]file{}}, map[string]tree.Node{}
	add := func(source string, nameOf func(sha256 string) string) error {
		info, err := os.Stat(source)
		if err != nil {
			return err
		}
		sum, err := cache.Digest(source)
		name := nameOf(sum)
		list.Files[name], nodes[name] = file{Size: info.Size(), SHA256: sum}, tree.Node{Source: source, Size: info.Size()}
		return err
	}
	var errs []error
	for _, source := range c.Blobs {
		errs = append(errs, add(source, func(sha256 string) string { return cache.BundledBlobs + "/" + sha256 }))
	}
	for name, source := range c.Modules {
		errs = append(errs, add(source, func(string) string { return cache.BundledModules + "/" + name }))
	}
	return list, nodes, errors.Join(errs...)
}

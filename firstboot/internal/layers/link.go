// Package layers keeps containerd's layer cache. containerd remembers each layer's path, so the
// cache holds links, which outlive the slot that a layer came in.
package layers

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	cacheDir = "/var/lib/imgctl/layers"
	// keptDir holds copies of the layers that containers use and that no slot may have.
	keptDir = "/var/lib/imgctl/kept-layers"
	idleDir = slots.IdleDir + imagemeta.LayersDir
)

// layer is a path within any of the folders: sha256/xx/ID.erofs.
type layer string

func (l layer) in(dir string) string { return dir + "/" + string(l) }

// list maps a folder's layers to their paths. It passes over what it cannot read, so that a
// damaged idle slot does not keep containerd from starting.
func list(root host.Root, dir string) map[layer]string {
	found := map[layer]string{}
	names, _ := fs.Glob(os.DirFS(root.Path(dir)), "sha256/*/*.erofs") // The pattern is well formed.
	for _, name := range names {
		// A temporary file's name starts with a dot.
		if !strings.HasPrefix(filepath.Base(name), ".") {
			found[layer(name)] = layer(name).in(dir)
		}
	}
	return found
}

// Link points the cache at each layer: in the running slot, else at a kept copy, else in the idle
// slot. containerd may be running.
func Link(root host.Root) error {
	unlock, err := root.Lock(context.Background(), cacheDir)
	if err != nil {
		return err
	}
	defer unlock()
	want := list(root, idleDir)
	maps.Copy(want, list(root, keptDir))
	maps.Copy(want, list(root, imagemeta.LayersDir))
	var errs []error
	for l, target := range want {
		errs = append(errs, link(root.Path(target), root.Path(l.in(cacheDir))))
	}
	for l := range list(root, cacheDir) {
		if want[l] == "" {
			errs = append(errs, root.Remove(l.in(cacheDir)))
		}
	}
	return errors.Join(errs...)
}

// link does not sync, since the links are made again before containerd starts.
func link(target, path string) error {
	if have, _ := os.Readlink(path); have == target {
		return nil
	}
	pending := path + ".tmp"
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(pending)); err != nil {
		return err
	}
	if err := os.Symlink(target, pending); err != nil {
		return err
	}
	return os.Rename(pending, path)
}

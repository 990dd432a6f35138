package tree

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/cavaliergopher/cpio"
)

// Epoch is the time of every file in an image. It is not zero, which some programs take for unset.
var Epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// WriteTar writes the tree as a tar archive. Equal trees give equal bytes.
func (t *Tree) WriteTar(w io.Writer) error {
	type inode struct {
		source             string
		offset, size, mode int64
	}
	firstNames := map[inode]string{}
	archive := tar.NewWriter(w)
	// Without this entry, mkfs.erofs lets everyone write to the root folder.
	if err := archive.WriteHeader(&tar.Header{Name: "./", Typeflag: tar.TypeDir, Mode: 0o755, ModTime: Epoch, Format: tar.FormatPAX}); err != nil {
		return err
	}
	for name, node := range t.All() {
		header := tar.Header{Name: name[1:], Mode: node.Mode, Uid: node.UID, Gid: node.GID, ModTime: Epoch, Format: tar.FormatPAX}
		id := inode{node.Source, node.Offset, node.Size, node.Mode}
		switch {
		case node.Type == Directory:
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case node.Type == Symlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, node.Target
		case firstNames[id] != "":
			header.Typeflag, header.Linkname = tar.TypeLink, firstNames[id]
		default:
			header.Typeflag, header.Size = tar.TypeReg, node.Size
			if node.Source != "" && node.Size > 0 {
				firstNames[id] = header.Name
			}
		}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if header.Size > 0 {
			if err := node.CopyTo(archive); err != nil {
				return err
			}
		}
	}
	return archive.Close()
}

// Digest returns the SHA-256, in hex, and the size of the tree as a tar archive.
func (t *Tree) Digest() (string, int64, error) {
	sum := &countingHash{Hash: sha256.New()}
	err := t.WriteTar(sum)
	return hex.EncodeToString(sum.Sum(nil)), sum.count, err
}

type countingHash struct {
	hash.Hash
	count int64
}

func (c *countingHash) Write(p []byte) (int, error) {
	c.count += int64(len(p))
	return c.Hash.Write(p)
}

// WriteCPIO writes the tree as the kernel wants an initrd.
func (t *Tree) WriteCPIO(w io.Writer) error {
	typeBits := map[Type]cpio.FileMode{Regular: cpio.TypeReg, Directory: cpio.TypeDir, Symlink: cpio.TypeSymlink}
	archive := cpio.NewWriter(w)
	for name, node := range t.All() {
		contents := node
		if node.Type == Symlink {
			contents = Text(node.Target)
		}
		header := cpio.Header{
			Name: name[1:], Mode: typeBits[node.Type] | cpio.FileMode(node.Mode),
			Uid: node.UID, Guid: node.GID, Size: contents.Size, ModTime: Epoch, Links: 1,
		}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if err := contents.CopyTo(archive); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Extract writes the tree into an empty folder on the host, for the current user. Links are made
// relative, so that none leads out of it.
func (t *Tree) Extract(dir string) error {
	for name, node := range t.All() {
		target := filepath.Join(dir, name)
		var err error
		switch node.Type {
		case Directory:
			err = os.Mkdir(target, 0o755)
		case Symlink:
			err = t.extractLink(name, target)
		case Regular:
			err = extractFile(node, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) extractLink(name, target string) error {
	resolved, err := t.Resolve(name)
	if err != nil {
		return err
	}
	relative, err := filepath.Rel(path.Dir(name), resolved)
	if err != nil {
		return err
	}
	return os.Symlink(relative, target)
}

func extractFile(node Node, target string) error {
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, os.FileMode(0o644|node.Mode&0o111))
	if err != nil {
		return err
	}
	return errors.Join(node.CopyTo(file), file.Close())
}

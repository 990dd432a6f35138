package debian

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/imgctl/imgctl/builder/internal/safetar"
	"github.com/imgctl/imgctl/builder/internal/tree"
)

// An unpacked package is two files: all contents end to end, and a listing that points into them.
// So no name, owner or link from a package ever reaches the host's filesystem.
const (
	contentsName = "contents"
	listingName  = "listing.json"
)

type listing struct {
	Files    map[string]tree.Node `json:"files"`
	Postinst string               `json:"postinst"`
}

func unpack(ctx context.Context, debPath, dir string) error {
	file, err := os.Open(debPath)
	if err != nil {
		return err
	}
	defer file.Close()
	contents, err := os.Create(filepath.Join(dir, contentsName))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(contents, 1<<20)
	var list listing
	err = readMember(file, "data.tar", func(entries *tar.Reader) (err error) {
		list.Files, err = copyFiles(ctx, entries, buffered)
		return err
	})
	if err := errors.Join(err, buffered.Flush(), contents.Close()); err != nil {
		return err
	}
	err = readMember(file, "control.tar", func(entries *tar.Reader) (err error) {
		list.Postinst, err = readPostinst(entries)
		return err
	})
	if err != nil {
		return err
	}
	data, err := json.Marshal(list)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, listingName), data, 0o644)
}

func copyFiles(ctx context.Context, entries *tar.Reader, contents io.Writer) (map[string]tree.Node, error) {
	files := map[string]tree.Node{}
	var offset int64
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			delete(files, "/")
			return files, nil
		}
		if err == nil {
			err = safetar.Check(header, safetar.Filesystem)
		}
		if err != nil {
			return nil, err
		}
		node := tree.Node{Mode: header.Mode & 0o7777, UID: header.Uid, GID: header.Gid}
		switch header.Typeflag {
		case tar.TypeDir:
			node.Type = tree.Directory
		case tar.TypeSymlink:
			node.Type, node.Target = tree.Symlink, header.Linkname
		case tar.TypeLink:
			var ok bool
			if node, ok = files[path.Join("/", header.Linkname)]; !ok {
				return nil, fmt.Errorf("%s is a hard link to a file outside the package", header.Name)
			}
		case tar.TypeReg:
			node.Offset = offset
			if node.Size, err = io.Copy(contents, entries); err != nil {
				return nil, err
			}
			offset += node.Size
		default:
			return nil, fmt.Errorf("%s is neither a file, a folder nor a link", header.Name)
		}
		files[path.Join("/", header.Name)] = node
	}
	return nil, ctx.Err()
}

func readPostinst(entries *tar.Reader) (string, error) {
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		if path.Base(header.Name) == "postinst" {
			script, err := io.ReadAll(entries)
			return string(script), err
		}
	}
}

// addUnpacked adds a package's files, and returns the alternatives that it offers.
func addUnpacked(files *tree.Tree, dir string) ([]alternative, error) {
	var list listing
	data, err := os.ReadFile(filepath.Join(dir, listingName))
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("the cache is damaged (%w): remove %s", err, dir)
	}
	for name, node := range list.Files {
		if node.Type == tree.Regular {
			node.Source = filepath.Join(dir, contentsName)
			list.Files[name] = node
		}
	}
	return parseAlternatives(list.Postinst), files.AddAll(list.Files)
}

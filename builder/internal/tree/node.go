package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// Type is the kind of a node.
type Type byte

// The kinds of node. Images hold no devices: devtmpfs supplies them.
const (
	Regular Type = iota
	Directory
	Symlink
)

// Node is a file, folder or link. Its contents are in Data, or else a range of a file on the host.
type Node struct {
	Type Type `json:"type"`
	// Mode holds the Unix permission bits, setuid and the like included.
	Mode   int64  `json:"mode"`
	UID    int    `json:"uid,omitempty"`
	GID    int    `json:"gid,omitempty"`
	Target string `json:"target,omitempty"`
	Data   []byte `json:"-"`
	Source string `json:"-"`
	Offset int64  `json:"offset,omitempty"`
	Size   int64  `json:"size,omitempty"`
}

// File returns a regular file that holds data.
func File(data []byte, mode int64) Node {
	return Node{Mode: mode, Data: data, Size: int64(len(data))}
}

// Text returns a file that everyone may read.
func Text(text string) Node { return File([]byte(text), 0o644) }

// Dir returns a folder.
func Dir(mode int64) Node { return Node{Type: Directory, Mode: mode} }

// Link returns a symbolic link.
func Link(target string) Node { return Node{Type: Symlink, Mode: 0o777, Target: target} }

// HostFile returns a regular file with the contents, and nothing else, of one on the host.
func HostFile(path string, mode int64) (Node, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Node{}, err
	}
	return Node{Mode: mode, Source: path, Size: info.Size()}, nil
}

// Read hands the node's contents to use.
func (n Node) Read(use func(*io.SectionReader) error) error {
	if n.Source == "" {
		return use(io.NewSectionReader(bytes.NewReader(n.Data), 0, n.Size))
	}
	file, err := os.Open(n.Source)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(io.NewSectionReader(file, n.Offset, n.Size))
}

// CopyTo writes the node's contents to w.
func (n Node) CopyTo(w io.Writer) error {
	return n.Read(func(contents *io.SectionReader) error {
		_, err := io.CopyN(w, contents, n.Size)
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s has become shorter since it was first read", n.Source)
		}
		return err
	})
}

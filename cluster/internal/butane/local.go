package butane

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"unicode/utf8"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// maxEmbedded bounds the local files of one config together, so that a wrong folder fails soon.
const maxEmbedded = 64 << 20

var errTooLarge = fmt.Errorf("the local files are larger than %d MiB together; serve the large ones, and name their URL in source", maxEmbedded>>20)

// localFiles reads the files folder. It goes through an os.Root, so that no link leads out of it.
type localFiles struct {
	dir  string
	root *os.Root
	// used counts the bytes read so far.
	used int64
}

func (l *localFiles) close() {
	if l.root != nil {
		_ = l.root.Close()
	}
}

// find returns a local path in the form that root takes, and what it leads to.
func (l *localFiles) find(local string) (string, fs.FileInfo, error) {
	name := path.Clean(local)
	switch {
	case local == "":
		return "", nil, errors.New("no path; name one inside --files-dir")
	case l.dir == "":
		return "", nil, errors.New("local paths need a folder to start from; pass --files-dir")
	case !utf8.ValidString(name):
		return "", nil, fmt.Errorf("the name %s is not UTF-8; rename it", yamlfile.Quote(name))
	case !fs.ValidPath(name):
		return "", nil, fmt.Errorf("%s is outside --files-dir; write a relative path that stays inside it", yamlfile.Quote(local))
	}
	if l.root == nil {
		root, err := os.OpenRoot(l.dir)
		if err != nil {
			return "", nil, fmt.Errorf("%w; pass a folder that you can read as --files-dir", err)
		}
		l.root = root
	}
	info, err := l.root.Stat(name)
	return name, info, l.explain(name, err)
}

func (l *localFiles) read(local string) ([]byte, error) {
	name, info, err := l.find(local)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would wait forever
		return nil, fmt.Errorf("%s is not a regular file; name a file, or embed a folder with storage.trees", yamlfile.Quote(name))
	case info.Size() > maxEmbedded-l.used:
		return nil, errTooLarge
	}
	file, err := l.root.Open(name)
	if err != nil {
		return nil, l.explain(name, err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxEmbedded-l.used+1))
	if l.used += int64(len(data)); l.used > maxEmbedded {
		return nil, errTooLarge
	}
	return data, l.explain(name, err)
}

// readText reads a file that becomes a JSON string, where other encodings would be garbled.
func (l *localFiles) readText(local string) (string, error) {
	data, err := l.read(local)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", yamlfile.Quote(local))
	}
	return string(bytes.TrimPrefix(data, []byte("\uFEFF"))), nil
}

func (l *localFiles) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	cure := "keep it inside --files-dir, and make any link to it relative"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		cure = "check the path and --files-dir"
	case errors.Is(err, fs.ErrPermission):
		cure = "make it readable"
	}
	return fmt.Errorf("cannot read %s in %s: %w; %s", yamlfile.Quote(name), l.dir, err, cure)
}

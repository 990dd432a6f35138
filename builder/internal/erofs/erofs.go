// Package erofs turns a tree into a compressed EROFS filesystem with the locked mkfs.erofs.
package erofs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/tree"
)

const (
	// maxWorkers bounds memory. The output does not depend on the number, as long as it is not zero.
	maxWorkers = 8
	// Files that are compressed already are stored as they are.
	storedAsIs = "0 \\.(erofs|xz)$\n"
)

// A read decompresses a whole extent, so their size trades image size against start-up time. A cluster
// has room for any extent: to fill one exactly, mkfs.erofs would compress each a dozen times,
// as it would each file's last with ztailpacking.
// A cluster of 256 blocks overflows a byte when there are hints, and mkfs.erofs then never ends.
var options = []string{
	"--quiet", "--tar=f", "--sort=none", "-b4096", "-Uclear",
	"-zzstd,level=9", "-C1044480", "--max-extent-bytes=1032192",
	"-T" + strconv.FormatInt(tree.Epoch.Unix(), 10),
}

// Maker makes filesystems.
type Maker struct{ Tools hosttool.Root }

// Key identifies how this Maker lays a tree out.
func (m Maker) Key() string { return cache.Key(m.Tools.Key, strings.Join(options, " "), storedAsIs) }

// Make writes the filesystem to path, whose folder takes temporary files too. It copies the tar
// that it feeds to mkfs.erofs to seen.
func (m Maker) Make(ctx context.Context, files *tree.Tree, path string, seen io.Writer) error {
	return m.write(ctx, files, path, seen)
}

// Append is Make for a filesystem that exists. It moves nothing that is there.
func (m Maker) Append(ctx context.Context, files *tree.Tree, path string, seen io.Writer) error {
	return m.write(ctx, files, path, seen, "--incremental=data")
}

func (m Maker) write(ctx context.Context, files *tree.Tree, path string, seen io.Writer, extra ...string) error {
	hints := path + ".hints"
	if err := os.WriteFile(hints, []byte(storedAsIs), 0o644); err != nil {
		return err
	}
	defer os.Remove(hints)

	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(io.MultiWriter(writer, seen), 1<<20)
		err := errors.Join(files.WriteTar(buffered), buffered.Flush())
		writer.CloseWithError(err)
		written <- err
	}()
	err := m.run(ctx, reader, path, append(extra, "--compress-hints="+hints)...)
	_ = reader.Close()
	// mkfs.erofs may stop reading at the archive's end mark.
	if writeErr := <-written; writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) {
		return writeErr
	}
	return err
}

// layerOptions turn whiteouts into overlayfs's, as containerd does, and keep each file's own time.
var layerOptions = []string{"--aufs", "--mkfs-time"}

// ConvertKey identifies how this Maker converts a layer.
func (m Maker) ConvertKey() string { return cache.Key(m.Key(), strings.Join(layerOptions, " ")) }

// Convert writes the container image's layer that is the tar at from to path.
func (m Maker) Convert(ctx context.Context, from, path string) error {
	archive, err := os.Open(from)
	if err != nil {
		return err
	}
	defer archive.Close()
	return m.run(ctx, archive, path, layerOptions...)
}

func (m Maker) run(ctx context.Context, archive io.Reader, path string, extra ...string) error {
	workers := fmt.Sprintf("--workers=%d", min(runtime.NumCPU(), maxWorkers))
	mkfs := m.Tools.Command("/usr/bin/mkfs.erofs", slices.Concat([]string{workers}, options, extra, []string{path})...)
	mkfs.Stdin, mkfs.Env = archive, []string{"TMPDIR=" + filepath.Dir(path)}
	_, err := mkfs.Run(ctx)
	return err
}

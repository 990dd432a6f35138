package inspect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/sequence"
)

const (
	pollEvery = 500 * time.Millisecond
	// blockSize exceeds the 16 KiB at which containerd splits a line.
	blockSize = 64 << 10
)

// podLog follows a container through rotations and restarts.
func (i Inspector) podLog(ctx context.Context, w io.Writer, node string, log containerLog, lines int, follow bool) error {
	file, err := os.OpenInRoot(i.Root.Path(podsDir), log.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	offset, err := startOfLast(file, lines)
	if err != nil {
		return err
	}
	for {
		// Looking first means that nothing written before the change is missed.
		var next *os.File
		if follow {
			next = i.successor(node, log, file)
		}
		if offset, err = copyEntries(ctx, w, file, offset); next != nil {
			_ = file.Close()
			file, offset = next, 0
		}
		if err != nil || !follow {
			return err
		}
		if err := sequence.Sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// successor opens the file that has taken the place of a followed one, if there is one.
func (i Inspector) successor(node string, log containerLog, file *os.File) *os.File {
	newest, found := newestLog(i.podLogs(node), log.pod+"/"+log.container)
	current, err := file.Stat()
	if !found || err != nil || os.SameFile(current, newest.info) {
		return nil
	}
	next, _ := os.OpenInRoot(i.Root.Path(podsDir), newest.path) // The next poll tries again.
	return next
}

// startOfLast returns where a file's last lines begin.
func startOfLast(file *os.File, lines int) (int64, error) {
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	buffer := make([]byte, blockSize)
	for end > 0 {
		block := buffer[:min(end, blockSize)]
		end -= int64(len(block))
		if _, err := file.ReadAt(block, end); err != nil {
			return 0, err
		}
		for at := bytes.LastIndexByte(block, '\n'); at >= 0; at = bytes.LastIndexByte(block[:at], '\n') {
			if lines--; lines < 0 {
				return end + int64(at) + 1, nil
			}
		}
	}
	return 0, nil
}

// copyEntries copies the whole entries, "TIME STREAM TAG TEXT", from offset on, and returns where they
// end. It joins the parts of a line that the runtime has split, as a secret may lie across them.
func copyEntries(ctx context.Context, w io.Writer, file *os.File, offset int64) (int64, error) {
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	reader := bufio.NewReaderSize(file, blockSize)
	var line []byte
	for read := offset; ctx.Err() == nil; {
		entry, err := reader.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return offset, err
		}
		read += int64(len(entry))
		if fields := bytes.SplitN(entry, []byte(" "), 4); len(fields) == 4 && len(fields[2]) == 1 {
			if entry = fields[3]; len(line) == 0 {
				line = append(append(line, fields[0]...), ' ')
			}
			if string(fields[2]) == "P" {
				entry = bytes.TrimSuffix(entry, []byte("\n"))
			}
		}
		if line = append(line, entry...); bytes.HasSuffix(line, []byte("\n")) || len(line) > maxLine {
			if _, err := w.Write(line); err != nil {
				return offset, err
			}
			line, offset = line[:0], read
		}
	}
	return offset, ctx.Err()
}

package delta

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// Receiver reads a stream: call Root, then UKI. It keeps every op within bounds, but only the
// Description's digests can tell whether the result is the image.
type Receiver struct {
	Description
	stream *bufio.Reader
}

// Receive reads a stream's Description.
func Receive(stream io.Reader) (*Receiver, error) {
	r := &Receiver{stream: bufio.NewReaderSize(stream, 64<<10)}
	start := make([]byte, len(streamMagic)+4)
	if err := r.read(start); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(start[len(streamMagic):])
	if string(start[:len(streamMagic)]) != streamMagic || size > maxDescriptionSize {
		return nil, malformed("it does not start as a delta does")
	}
	description := make([]byte, size)
	if err := r.read(description); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(description, &r.Description); err != nil {
		return nil, malformed("its description: %v", err)
	}
	if err := r.check(); err != nil {
		return nil, malformed("%v", err)
	}
	return r, nil
}

// Root writes the root filesystem over the idle partition that the inventory described.
func (r *Receiver) Root(ctx context.Context, idle io.WriterAt, base Base) error {
	return r.apply(ctx, idle, r.RootSize, map[kind]sparse.Sized{literal: nil, keep: nil, copyRoot: base.Root})
}

// UKI writes every byte of the UKI, and reads the stream to its end.
func (r *Receiver) UKI(ctx context.Context, file io.WriterAt, base Base) error {
	if err := r.apply(ctx, file, r.UKISize, map[kind]sparse.Sized{literal: nil, copyUKI: base.UKI}); err != nil {
		return err
	}
	switch _, err := r.stream.ReadByte(); {
	case err == nil:
		return malformed("it goes on after the image")
	case !errors.Is(err, io.EOF):
		return brokeOff(err)
	}
	return nil
}

// apply takes the kinds of op that are allowed, with what each copies from.
func (r *Receiver) apply(ctx context.Context, dst io.WriterAt, size int64, allowed map[kind]sparse.Sized) (err error) {
	out := output{dst: dst, pending: make([]byte, 0, min(chunkSize, size))}
	// What came before a fault need not be sent again.
	defer func() { err = errors.Join(err, out.flush()) }()
	encoded := make([]byte, opSize)
	for out.end() < size {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.read(encoded); err != nil {
			return err
		}
		o := parseOp(encoded)
		source, ok := allowed[o.kind]
		switch {
		case !ok || o.length == 0 || o.length > min(chunkSize, size-out.end()):
			err = malformed("it has an op of kind %d for %d bytes at %d of %d", o.kind, o.length, out.end(), size)
		case o.kind == keep:
			err = out.skip(o.length)
		case o.kind == literal:
			err = out.add(o.length, r.read)
		case o.from < 0 || o.from > source.Size()-o.length:
			err = malformed("it copies from outside the running image")
		default:
			err = out.add(o.length, func(p []byte) error { return sparse.ReadFull(source, p, o.from) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) read(p []byte) error {
	if _, err := io.ReadFull(r.stream, p); err != nil {
		return brokeOff(err)
	}
	return nil
}

func brokeOff(err error) error {
	return fmt.Errorf("the image's transfer broke off (%w): send it again, which resumes it", unexpected(err))
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("the image's stream is malformed: %s; send it again, with an imgctl within one release of the node's", fmt.Sprintf(format, args...))
}

package delta

import (
	"encoding/binary"
	"errors"
	"io"
)

// A stream is the magic, the Description's length and JSON, the root's ops, and the UKI's ops.
const (
	streamMagic        = "IMGCTLD1"
	maxDescriptionSize = 4 << 20
)

type kind uint8

const (
	// literal is followed by its bytes.
	literal kind = iota + 1
	copyRoot
	copyUKI
	// keep passes over what the idle partition has in place.
	keep
)

// op makes the next bytes of the output.
type op struct {
	kind   kind
	length int64
	// from is an offset in the base, for a copy.
	from int64
}

const opSize = 1 + 4 + 8

func (o op) append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint32(append(b, byte(o.kind)), uint32(o.length))
	return binary.LittleEndian.AppendUint64(b, uint64(o.from))
}

func parseOp(b []byte) op {
	return op{kind: kind(b[0]), length: int64(binary.LittleEndian.Uint32(b[1:])), from: int64(binary.LittleEndian.Uint64(b[5:]))}
}

func (o op) continuedBy(next op) bool {
	return o.kind == next.kind && (o.kind == literal || o.kind == keep || o.from+o.length == next.from)
}

// unexpected is for a read that must have had more.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

package delta

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// Write writes the stream that makes an image on a node with an inventory. It returns how many
// bytes of the image it had to include.
func Write(w io.Writer, image Image, has Inventory) (sent int64, err error) {
	description, err := json.Marshal(image.Description)
	if err != nil {
		return 0, err
	}
	start := binary.LittleEndian.AppendUint32([]byte(streamMagic), uint32(len(description)))
	if _, err := w.Write(append(start, description...)); err != nil {
		return 0, err
	}
	s := sender{w: w}
	if err := s.send(image.Root, whole(image.Root), has.rootFinder()); err != nil {
		return s.sent, err
	}
	err = s.send(image.UKI, sections(image.UKI), has.ukiFinder())
	return s.sent, err
}

// finder says how a node gets the block at an offset, which follows a run. It leaves the length out.
type finder func(offset int64, hash uint64, run op) op

func (v Inventory) rootFinder() finder {
	blocks := make(map[uint64]uint32, len(v.root))
	for i, hash := range slices.Backward(v.root) {
		blocks[hash] = uint32(i)
	}
	holds := func(list []uint64, offset int64, hash uint64) bool {
		return offset/blockSize < int64(len(list)) && list[offset/blockSize] == hash
	}
	return func(offset int64, hash uint64, run op) op {
		if holds(v.idle, offset, hash) {
			return op{kind: keep}
		}
		// Of equal blocks, the one that goes on with the run saves the node a read.
		if next := run.from + run.length; run.kind == copyRoot && holds(v.root, next, hash) {
			return op{kind: copyRoot, from: next}
		}
		if i, ok := blocks[hash]; ok {
			return op{kind: copyRoot, from: int64(i) * blockSize}
		}
		return op{kind: literal}
	}
}

func (v Inventory) ukiFinder() finder {
	offsets := make(map[uint64]int64, len(v.uki)/2)
	for pair := range slices.Chunk(v.uki, 2) {
		offsets[pair[1]] = int64(pair[0])
	}
	return func(_ int64, hash uint64, _ op) op {
		if from, ok := offsets[hash]; ok {
			return op{kind: copyUKI, from: from}
		}
		return op{kind: literal}
	}
}

type sender struct {
	w    io.Writer
	out  []byte
	sent int64
}

// send writes once for each chunk, so that a stream of few bytes still shows progress.
func (s *sender) send(src sparse.Sized, parts []disk.Extent, find finder) error {
	return eachChunk(src, parts, func(offset int64, chunk []byte) error {
		s.out = s.out[:0]
		var run op
		var done int64
		for block := range slices.Chunk(chunk, blockSize) {
			if next := find(offset+done, xxhash.Sum64(block), run); !run.continuedBy(next) {
				s.add(run, chunk[done-run.length:done])
				run = next
			}
			run.length += int64(len(block))
			done += int64(len(block))
		}
		s.add(run, chunk[done-run.length:])
		_, err := s.w.Write(s.out)
		return err
	})
}

func (s *sender) add(run op, data []byte) {
	if run.length == 0 {
		return
	}
	s.out = run.append(s.out)
	if run.kind == literal {
		s.out = append(s.out, data...)
		s.sent += run.length
	}
}

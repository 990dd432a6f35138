package sparse

import "fmt"

// Buffer is a writable Source in memory that stores only the chunks that were written to.
type Buffer struct {
	size   int64
	chunks map[int64]*[ChunkSize]byte
}

// NewBuffer returns a buffer of zeros.
func NewBuffer(size int64) *Buffer {
	return &Buffer{size: size, chunks: map[int64]*[ChunkSize]byte{}}
}

// Size is the buffer's length in bytes.
func (b *Buffer) Size() int64 { return b.size }

// ReadAt implements io.ReaderAt.
func (b *Buffer) ReadAt(p []byte, offset int64) (int, error) {
	p, eof := Clip(p, offset, b.size)
	for done := 0; done < len(p); {
		at := offset + int64(done)
		chunk := b.chunks[at/ChunkSize]
		if chunk == nil {
			chunk = &zeros
		}
		done += copy(p[done:], chunk[at%ChunkSize:])
	}
	return len(p), eof
}

// WriteAt implements io.WriterAt. The buffer does not grow.
func (b *Buffer) WriteAt(p []byte, offset int64) (int, error) {
	if _, err := Clip(p, offset, b.size); err != nil {
		return 0, fmt.Errorf("%d bytes at offset %d do not fit a buffer of %d", len(p), offset, b.size)
	}
	for done := 0; done < len(p); {
		at := offset + int64(done)
		chunk := b.chunks[at/ChunkSize]
		if chunk == nil {
			chunk = new([ChunkSize]byte)
			b.chunks[at/ChunkSize] = chunk
		}
		done += copy(chunk[at%ChunkSize:], p[done:])
	}
	return len(p), nil
}

// NextData implements Source.
func (b *Buffer) NextData(offset int64) (int64, error) {
	for offset < b.size && b.chunks[offset/ChunkSize] == nil {
		offset += ChunkSize - offset%ChunkSize
	}
	return min(offset, b.size), nil
}

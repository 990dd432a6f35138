package delta

import (
	"debug/pe"
	"slices"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
)

const (
	blockSize = verity.BlockSize
	// chunkSize is how much is read or written at a time.
	chunkSize = 1024 * blockSize
)

// sections cuts a UKI where each PE section starts. Blocks count from there, so that a kernel is
// found again behind an initrd of another size.
func sections(uki sparse.Sized) []disk.Extent {
	cuts := []int64{0, uki.Size()}
	if file, err := pe.NewFile(uki); err == nil {
		for _, section := range file.Sections {
			cuts = append(cuts, min(int64(section.Offset), uki.Size()))
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	parts := make([]disk.Extent, len(cuts)-1)
	for i := range parts {
		parts[i] = disk.Extent{Offset: cuts[i], Size: cuts[i+1] - cuts[i]}
	}
	return parts
}

// eachChunk reads parts of src in order. A chunk is valid only until visit returns.
func eachChunk(src sparse.Sized, parts []disk.Extent, visit func(offset int64, chunk []byte) error) error {
	buf := make([]byte, min(chunkSize, src.Size()))
	for _, part := range parts {
		for at := part.Offset; at < part.End(); at += chunkSize {
			chunk := buf[:min(chunkSize, part.End()-at)]
			if err := sparse.ReadFull(src, chunk, at); err != nil {
				return err
			}
			if err := visit(at, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

func whole(src sparse.Sized) []disk.Extent { return []disk.Extent{{Size: src.Size()}} }

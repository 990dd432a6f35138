package sparse

import (
	"context"
	"errors"
	"io"
)

// Copy writes every byte of src to all, in order, without reading the holes. If data is not nil,
// it gets only the chunks that are not zeros.
func Copy(ctx context.Context, all io.Writer, data io.WriterAt, src Source) error {
	var done int64
	zerosUpTo := func(offset int64) error {
		for done < offset {
			n, err := all.Write(zeros[:min(ChunkSize, offset-done)])
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			done += int64(n)
		}
		return nil
	}
	err := Walk(ctx, src, 0, src.Size(), func(offset int64, chunk []byte) error {
		if err := zerosUpTo(offset); err != nil {
			return err
		}
		if data != nil {
			if _, err := data.WriteAt(chunk, offset); err != nil {
				return err
			}
		}
		done += int64(len(chunk))
		_, err := all.Write(chunk)
		return err
	})
	if err != nil {
		return err
	}
	return zerosUpTo(src.Size())
}

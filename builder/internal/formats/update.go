package formats

import (
	"bytes"
	"context"
	"encoding/hex"
	"io"
	"os"
)

// writeUpdate puts the head's digest after the root file, since no installer carries it.
func writeUpdate(ctx context.Context, j *job) error {
	head, err := hex.DecodeString(j.Content.Pin().Head)
	if err != nil {
		return err
	}
	root, _ := j.Content.RootFile()
	return j.create(ctx, fileName(j.Image, ".update"), "", func(f *os.File, digest io.Writer) error {
		_, err := io.Copy(io.MultiWriter(f, digest), io.MultiReader(root, bytes.NewReader(head)))
		return err
	})
}

package initrd

import (
	"bytes"
	"context"
	"errors"
	"runtime/debug"

	"github.com/klauspost/compress/zstd"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/tree"
)

const (
	archivesKind = "initrds-v1"
	// An update finds an archive that the node has only if it starts a block. The kernel passes over zeros.
	archiveAlignment = 4096
)

func concatenate(archives ...[]byte) []byte {
	var pieces [][]byte
	for _, archive := range archives {
		pieces = append(pieces, archive, make([]byte, -len(archive)&(archiveAlignment-1)))
	}
	return bytes.Join(pieces, nil)
}

// compress returns the files as a compressed archive, from the cache if it can.
func compress(ctx context.Context, store *cache.Cache, files *tree.Tree, level zstd.EncoderLevel) ([]byte, error) {
	key, err := files.Key(store.Holds)
	if err != nil {
		return nil, err
	}
	return store.Bytes(ctx, archivesKind, cache.Key(key, level.String(), compressorVersion()), func() ([]byte, error) {
		var out bytes.Buffer
		packer, err := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(level))
		if err == nil {
			err = errors.Join(files.WriteCPIO(packer), packer.Close())
		}
		return out.Bytes(), err
	})
}

// compressorVersion keeps what another release of imgctl compressed out of this one's images.
func compressorVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/klauspost/compress" {
				return module.Version
			}
		}
	}
	return ""
}

package diskimage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// verifyChecksum checks the file against the SHA256SUMS beside it, if there is one that lists it.
func (im *image) verifyChecksum(ctx context.Context) (listed bool, err error) {
	dir, name := filepath.Split(im.file.Name())
	sumsPath := filepath.Join(dir, imagemeta.ChecksumsName)
	sums, err := os.ReadFile(sumsPath)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	want, listed := findChecksum(string(sums), name)
	if !listed {
		return false, nil
	}

	file, err := sparse.FromFile(im.file)
	if err != nil {
		return true, err
	}
	h := sha256.New()
	if err := sparse.Copy(ctx, h, nil, file); err != nil {
		return true, err
	}
	if got := hex.EncodeToString(h.Sum(nil)); !strings.EqualFold(got, want) {
		return true, fmt.Errorf("its SHA-256 is %s and %s says %s", got, sumsPath, want)
	}
	return true, nil
}

// findChecksum reads sha256sum's format: a digest, a space, a space or '*', and a name.
func findChecksum(sums, name string) (digest string, found bool) {
	for line := range strings.Lines(sums) {
		digest, rest, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		if rest != "" && filepath.Clean(rest[1:]) == name {
			return digest, true
		}
	}
	return "", false
}

package upstream

import (
	"archive/tar"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/safetar"
	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

const memberName = "file"

// machines holds each architecture's number in ELF.
var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// Program returns the path of a pinned program, unless it is one for another architecture.
func (s Store) Program(ctx context.Context, binary profiles.Binary, pin profiles.Download, step *progress.Step) (string, error) {
	path, err := s.member(ctx, binary.URL, pin, binary.Member, step)
	if err != nil {
		return "", err
	}
	program, err := elf.Open(path)
	if err != nil {
		return path, nil //nolint:nilerr // A script runs anywhere.
	}
	defer program.Close()
	if program.Machine != machines[s.Arch] {
		return "", invalid.Errorf("binaries: %s is for %s, and the image for %s; give an entry for each architecture, with its arch", binary.URL, program.Machine, s.Arch)
	}
	return path, nil
}

// member returns the path of one file of a pinned archive or, without a name, of the download itself.
func (s Store) member(ctx context.Context, address string, pin profiles.Download, name string, step *progress.Step) (string, error) {
	if name == "" {
		return s.File(ctx, address, pin, step)
	}
	dir, err := s.Cache.Ensure(ctx, "members", cache.Key(pin.SHA256, name), func(dir string) error {
		packed, err := s.File(ctx, address, pin, step)
		if err != nil {
			return err
		}
		if err = extract(packed, name, filepath.Join(dir, memberName)); err != nil && !cache.IsLocal(err) {
			err = errors.Join(fmt.Errorf("%s cannot be used: %w\nName a tar archive, and the path of a file in it", address, err),
				s.Cache.Discard(ctx, cache.BlobKind, pin.SHA256))
		}
		return err
	})
	return filepath.Join(dir, memberName), err
}

func extract(packed, wanted, to string) error {
	file, err := os.Open(packed)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := safetar.Decompress(file)
	if err != nil {
		return err
	}
	defer plain.Close()
	missing := fmt.Errorf("it holds no regular file %q", wanted)
	err = safetar.Walk(plain, safetar.Folder, func(name string, header *tar.Header, contents io.Reader) error {
		if name != wanted || header.Typeflag != tar.TypeReg {
			return nil
		}
		if missing = nil; header.Size > fileLimit {
			return fmt.Errorf("its %s claims %d GiB", name, header.Size>>30)
		}
		return wholefile.Save(to, contents)
	})
	if err != nil {
		return err
	}
	return missing
}

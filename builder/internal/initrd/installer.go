package initrd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/installer"
)

// ForInstaller returns the installer's initrd: this one, then an archive with what the recipe adds,
// then one with the pin. The kernel unpacks each over those before it.
func (i *Initrd) ForInstaller(ctx context.Context, store *cache.Cache, spec recipe.Installer, pin installer.Pin) ([]byte, error) {
	files, err := i.additions(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("the installer's initrd: %w", err)
	}
	// These change only with the kernel or its firmware, and so can afford the best compression.
	additions, err := compress(ctx, store, files, zstd.SpeedBestCompression)
	if err != nil {
		return nil, err
	}
	pinned, err := pinArchive(pin)
	return concatenate(i.Data, additions, pinned), err
}

// additions are found on a copy of the whole tree. So they name no folder that is a link there,
// which the kernel would replace, and their module index covers the disk's modules too.
func (i *Initrd) additions(ctx context.Context, spec recipe.Installer) (*tree.Tree, error) {
	names, err := i.in.modules(spec.Modules)
	if err != nil {
		return nil, err
	}
	for _, pattern := range spec.Firmware {
		names = append(names, i.in.Root.Glob(recipe.FirmwareDir+pattern)...)
	}
	all := tree.New()
	err = errors.Join(
		all.Merge(i.Files),
		i.in.Root.CopyTo(all, names...),
		spec.AddTo(all, i.in.Compiled),
		i.in.Indexer.Depmod(ctx, all, i.in.KernelRelease),
	)
	return all.Beyond(i.Files), err
}

func pinArchive(pin installer.Pin) ([]byte, error) {
	document, err := json.MarshalIndent(pin, "", "  ")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	files := tree.New()
	err = errors.Join(files.Add(installer.PinPath, tree.File(document, 0o644)), files.WriteCPIO(&out))
	return out.Bytes(), err
}

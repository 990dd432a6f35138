package initrd

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const maxNodeConfigSize = 16 << 20

// ErrNoConfig means that no source has a config for a node.
var ErrNoConfig = errors.New("no Ignition config was found, or it does not write " + nodeconfig.Path)

var errUnreadable = errors.New("the config that Ignition fetched cannot be read")

// fetched is the outcome of looking for a config.
type fetched struct {
	platform string
	// stored is set for the config that the installer left on the disk.
	stored  bool
	storage types.Storage
	// nodeJSON is the node config, unless Ignition has yet to download it.
	nodeJSON []byte
	// err says why the config is refused. It is then fetched again at every boot, so it must not touch any disk.
	err error
}

// findConfig needs neither /var nor /etc.
func (s Stage) findConfig(ctx context.Context, d *stateDisk) *fetched {
	platform := s.platform()
	if stored := s.storedConfig(d); stored != nil && s.kernelArg(urlArg) == "" {
		return s.findInstalled(ctx, platform, stored, d.device != "")
	}
	s.Say("first boot: looking for an Ignition config on the platform " + platform)
	err := s.loadDrivers(ctx)
	if err == nil {
		err = s.offerVolume(ctx, platform)
	}
	if err == nil {
		err = s.fetch(ctx, platform)
	}
	return s.readFetched(platform, err)
}

// readFetched reads what Ignition has fetched, unless that failed.
func (s Stage) readFetched(platform string, failure error) *fetched {
	f := &fetched{platform: platform, err: failure}
	if failure != nil {
		return f
	}
	var config struct{ Storage types.Storage }
	if data, err := s.Root.ReadFile(fetchedPath); err != nil || json.Unmarshal(data, &config) != nil {
		f.err = errUnreadable
		return f
	}
	if !slices.ContainsFunc(config.Storage.Files, func(file types.File) bool { return file.Path == nodeconfig.Path }) {
		f.err = ErrNoConfig
		return f
	}
	f.storage = config.Storage
	f.nodeJSON = f.contents(nodeconfig.Path)
	return f
}

// contents returns those of a file that the config holds.
func (f *fetched) contents(path string) []byte {
	for _, file := range f.storage.Files {
		if file.Path == path {
			return inlineContents(file.Contents)
		}
	}
	return nil
}

// inlineContents returns nothing for a resource that lies elsewhere, or that Ignition will refuse.
func inlineContents(resource types.Resource) []byte {
	if resource.Source == nil {
		return nil
	}
	source, err := dataurl.DecodeString(*resource.Source)
	if err != nil {
		return nil
	}
	if resource.Compression == nil || *resource.Compression == "" {
		return source.Data
	}
	reader, err := gzip.NewReader(bytes.NewReader(source.Data))
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxNodeConfigSize))
	if err != nil {
		return nil
	}
	return data
}

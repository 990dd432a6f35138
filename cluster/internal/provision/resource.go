package provision

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/cluster/internal/butane"
)

const maxUnpacked = 64 << 20

// File overwrites, so that Ignition can run again after a power cut.
func File(path string, mode int, data []byte) types.File {
	return types.File{
		Node:          types.Node{Path: path, Overwrite: new(true)},
		FileEmbedded1: types.FileEmbedded1{Mode: &mode, Contents: Embed(data)},
	}
}

// Embed compresses data where that makes it shorter. Few platforms take a config that is
// compressed as a whole.
func Embed(data []byte) types.Resource {
	var r types.Resource
	if packed := butane.Compress(data); len(packed)+len(`"compression":"gzip",`) < len(data) {
		data, r.Compression = packed, new("gzip")
	}
	r.Source = new("data:;base64," + base64.StdEncoding.EncodeToString(data))
	return r
}

// compress shortens a resource of the user's. A hash stays right: it is that of the plain data.
func compress(r *types.Resource) {
	if !isEmbedded(*r) || isGzip(*r) {
		return
	}
	if data, err := unpack(*r, maxUnpacked); err == nil {
		if packed := Embed(data); isGzip(packed) && len(*packed.Source) < len(*r.Source) {
			r.Source, r.Compression = packed.Source, packed.Compression
		}
	}
}

func isEmbedded(r types.Resource) bool {
	return r.Source != nil && strings.HasPrefix(*r.Source, "data:")
}

func isGzip(r types.Resource) bool { return r.Compression != nil && *r.Compression == "gzip" }

func unpack(r types.Resource, limit int) ([]byte, error) {
	url, err := dataurl.DecodeString(*r.Source)
	if err != nil {
		return nil, errors.New("its source is not a valid data URL; percent-encode the data")
	}
	var reader io.Reader = bytes.NewReader(url.Data)
	if isGzip(r) {
		reader, err = gzip.NewReader(reader)
	}
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	}
	switch {
	case err != nil:
		return data, errors.New("its gzip data is damaged; compress it again")
	case len(data) > limit:
		return data, fmt.Errorf("the embedded configs exceed %d MiB; merge them by URL", maxUnpacked>>20)
	}
	return data, nil
}

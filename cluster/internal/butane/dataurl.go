package butane

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"

	"github.com/vincent-petithory/dataurl"
)

// encoder keeps its compressor from file to file: each takes a megabyte to set up.
type encoder struct{ gzip *gzip.Writer }

// store gives r the shortest source for data, since platforms limit a config's size. It sets the
// compression even if there is none: merged over another config, r would inherit that one's.
func (e *encoder) store(r *resource, data []byte) {
	source, compression := dataURL(data), ""
	if packed := dataURL(e.compress(data)); len(packed)+len("gzip") < len(source) {
		source, compression = packed, "gzip"
	}
	r.Source, r.Compression = &source, &compression
}

func (e *encoder) compress(data []byte) []byte {
	// The level is valid and a bytes.Buffer takes every write, so nothing here can fail.
	if e.gzip == nil {
		e.gzip, _ = gzip.NewWriterLevel(nil, gzip.BestCompression)
	}
	var packed bytes.Buffer
	e.gzip.Reset(&packed)
	_, _ = e.gzip.Write(data)
	_ = e.gzip.Close()
	return packed.Bytes()
}

func dataURL(data []byte) string {
	encoded := "data:;base64," + base64.StdEncoding.EncodeToString(data)
	if escaped := "data:," + dataurl.Escape(data); len(escaped) <= len(encoded) {
		return escaped
	}
	return encoded
}

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

// decompress returns no more than limit bytes.
func decompress(data []byte, limit int64) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, limit))
}

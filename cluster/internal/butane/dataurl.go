package butane

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"sync"

	"github.com/vincent-petithory/dataurl"
)

// compressors take about 1 MiB each, and an ISO for a thousand nodes has thousands of files.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestCompression) // The level is valid.
	return w
}}

// store gives r the shortest source for data, since platforms limit a config's size. It sets the
// compression even if there is none: merged over another config, r would inherit that one's.
func store(r *resource, data []byte) {
	source, compression := dataURL(data), ""
	if packed := dataURL(Compress(data)); len(packed)+len("gzip") < len(source) {
		source, compression = packed, "gzip"
	}
	r.Source, r.Compression = &source, &compression
}

// Compress returns data as gzip.
func Compress(data []byte) []byte {
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	// A bytes.Buffer takes every write, so nothing here can fail.
	var packed bytes.Buffer
	w.Reset(&packed)
	_, _ = w.Write(data)
	_ = w.Close()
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

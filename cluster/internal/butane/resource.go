package butane

import (
	"net/url"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/vincent-petithory/dataurl"
)

// embedResources turns inline and local into data URLs, wherever Ignition takes a source.
func (t *translator) embedResources(c *config) {
	children := &c.Ignition.Config
	for i := range children.Merge {
		t.embedChild(item("ignition.config.merge", i), &children.Merge[i])
	}
	t.embedChild("ignition.config.replace", &children.Replace)
	authorities := c.Ignition.Security.TLS.CertificateAuthorities
	for i := range authorities {
		t.embed(item("ignition.security.tls.certificate_authorities", i), &authorities[i])
	}
	for i := range c.Storage.Files {
		f, field := &c.Storage.Files[i], item("storage.files", i)
		t.embed(field+".contents", &f.Contents)
		for j := range f.Append {
			t.embed(item(field+".append", j), &f.Append[j])
		}
	}
	for i := range c.Storage.Luks {
		t.embed(item("storage.luks", i)+".key_file", &c.Storage.Luks[i].KeyFile)
	}
}

// embed leaves r with a source only. If the config holds r's data, it returns that as it is stored.
func (t *translator) embed(field string, r *resource) ([]byte, bool) {
	data, ok := t.dataOf(field, r)
	if !ok {
		return nil, false
	}
	compressed := !util.NilOrEmpty(r.Compression)
	if compressed && *r.Compression == "gzip" && !isGzip(data) {
		t.doc.Faultf(field+".compression", "says that the data is gzip already, which it is not; remove it")
	}
	switch {
	case r.Source != nil:
	case compressed:
		r.Source = new(dataURL(data))
	default:
		store(r, data)
	}
	return data, true
}

func (t *translator) dataOf(field string, r *resource) ([]byte, bool) {
	switch {
	case r.Source != nil && (r.Inline != nil || r.Local != nil), r.Inline != nil && r.Local != nil:
		t.doc.Faultf(field, "has more than one of source, inline and local; keep one")
	case r.Inline != nil:
		return []byte(*r.Inline), true
	case r.Local != nil:
		data, err := t.local.read(*r.Local)
		if err == nil {
			return data, true
		}
		t.doc.Faultf(field+".local", "%v", err)
	case isDataURL(r.Source):
		parsed, err := dataurl.DecodeString(*r.Source)
		if err == nil {
			return parsed.Data, true
		}
		// Ignition's message would quote the data.
		t.doc.Faultf(field+".source", "not a valid data URL; percent-encode the data, or write it under inline")
	default:
		return nil, false
	}
	// A stand-in keeps the validator from reporting what only follows from this fault.
	r.Source = new("http://invalid/" + url.PathEscape(field))
	return nil, false
}

func isDataURL(source *string) bool {
	return source != nil && strings.EqualFold((*source)[:min(len(*source), len("data:"))], "data:")
}

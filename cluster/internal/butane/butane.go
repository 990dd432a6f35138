// Package butane translates Butane configs to Ignition configs. It is imgctl's own translator, not
// upstream's; Translate is all that the rest of imgctl knows of it, so that upstream's can replace it.
package butane

import (
	"io"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// Options are the settings of a translation.
type Options struct {
	// FilesDir is the folder that local paths start from, and cannot leave.
	FilesDir string
	// Strict makes warnings faults.
	Strict bool
}

// translator turns a decoded config into Ignition's, in place.
type translator struct {
	doc     *yamlfile.Document
	release release
	local   localFiles
	// unpacked counts the bytes of the embedded configs that were decompressed for checking.
	unpacked int64
	// origins leads from the entries that were added or moved back to the fields that caused them.
	origins map[string]origin
}

// Translate reads a Butane config, which messages call name, and returns the Ignition config as one
// line of JSON. Invalid input gives a *yamlfile.Error with all faults; warnings come even then.
func Translate(name string, source io.Reader, options Options) (ignition []byte, warnings []yamlfile.Fault, err error) {
	doc, err := yamlfile.ParseReader(name, source)
	if err != nil {
		return nil, nil, err
	}
	release, ok := findRelease(doc)
	if !ok {
		return nil, nil, doc.Err()
	}
	var c config
	doc.DecodeForeign(&c, keyOf)
	release.refuseMissingFields(doc)

	t := translator{doc: doc, release: release, local: localFiles{dir: options.FilesDir}, origins: map[string]origin{}}
	defer t.local.close()
	c.Ignition.Version = release.spec.String()
	t.embedResources(&c)
	t.checkModes(&c.Storage)
	t.addTrees(&c.Storage)
	t.embedUnits(c.Systemd.Units)
	t.addMountUnits(&c)
	t.embedSSHKeys(c.Passwd.Users)
	if ignition, err = t.encode(&c); err != nil {
		return nil, nil, err
	}
	if options.Strict {
		doc.FailOnWarnings()
	}
	if err := doc.Err(); err != nil {
		return nil, doc.Warnings(), err
	}
	return ignition, doc.Warnings(), nil
}

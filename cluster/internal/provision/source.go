// Package provision makes a node's Ignition config: it reads the user's Butane and Ignition files,
// refuses what cannot work on the image, and merges the rest under imgctl's own config.
package provision

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"

	"github.com/imgctl/imgctl/cluster/internal/butane"
	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// Limits on the configs embedded in one file.
const (
	maxNesting  = 10
	maxChildren = 1000
)

// Source is one of the user's files, with the configs embedded in it.
type Source struct {
	name string
	// lines knows the lines of the file's fields. It is nil if the file is beyond the loader's limits.
	lines    *yamlfile.Document
	isButane bool
	// parts are in the order in which Ignition merges them.
	parts    []part
	unpacked int
	// Findings are those of reading the file.
	Findings
}

// part is a config without children, or a child that only a booting machine can fetch.
type part struct {
	config types.Config
	remote *types.Resource
	// child is the field of the file that embeds the config, or empty for the file's own.
	child string
}

// Findings are what is wrong, and what may be.
type Findings struct{ Faults, Warnings []yamlfile.Fault }

// Read reads a Butane or Ignition file, which messages call name. A Butane file's local paths start
// at its folder. The error is for a file that cannot be read or translated at all.
func Read(name, path string) (*Source, error) {
	text, err := yamlfile.ReadText(path)
	if err != nil {
		return nil, err
	}
	s := &Source{name: name}
	var header struct{ Variant, Ignition json.RawMessage }
	s.isButane = json.Unmarshal([]byte(text), &header) != nil || header.Variant != nil || header.Ignition == nil
	data := []byte(text)
	if s.isButane {
		data, s.Warnings, err = butane.Translate(name, strings.NewReader(text), butane.Options{FilesDir: filepath.Dir(path)})
		if err != nil {
			return nil, err
		}
	}
	if doc, err := yamlfile.Parse(name, []byte(text)); err == nil {
		doc.Decode(new(yamlfile.Value))
		s.lines = doc
	}
	s.add(data, "", 0)
	return s, nil
}

// add appends a config and then its children.
func (s *Source) add(data []byte, child string, depth int) {
	p := part{child: child}
	config, found, err := ignition.Parse(data)
	if err != nil {
		s.refuse(p, data, found, err)
		return
	}
	for _, entry := range found.Entries {
		// The translator has given its own.
		if !s.isButane && entry.Message == ignition.UnknownKey {
			s.Warnings = append(s.Warnings, s.fault(p, fieldOf(entry), "unknown key, which has no effect; check its spelling"))
		}
	}
	if config.Ignition.Config.Replace.Source != nil {
		s.Faults = append(s.Faults, s.fault(p, "ignition.config.replace", "would replace imgctl's config too; use merge"))
	}
	for i := range config.Storage.Files {
		// Laid over a compressed file, this one would inherit its compression.
		if contents := &config.Storage.Files[i].Contents; contents.Source != nil && contents.Compression == nil {
			contents.Compression = new("")
		}
	}
	children := config.Ignition.Config.Merge
	config.Ignition.Config = types.IgnitionConfig{}
	p.config = config
	s.parts = append(s.parts, p)
	for i, resource := range children {
		s.addChild(p, yamlfile.Index("ignition.config.merge", i), resource, depth+1)
	}
}

func (s *Source) addChild(parent part, field string, resource types.Resource, depth int) {
	if !isEmbedded(resource) {
		s.parts = append(s.parts, part{remote: &resource})
		s.Warnings = append(s.Warnings, s.fault(parent, field, "is fetched at boot, so it was not checked; list it under butane to have it checked"))
		return
	}
	data, err := unpack(resource, maxUnpacked-s.unpacked)
	s.unpacked += len(data)
	switch {
	case depth > maxNesting || len(s.parts) > maxChildren:
		s.Faults = append(s.Faults, s.fault(parent, field, "embeds more than %d levels or %d configs; list the files under butane", maxNesting, maxChildren))
	case err != nil:
		s.Faults = append(s.Faults, s.fault(parent, field, "%v", err))
	case !matches(resource, data):
		s.Faults = append(s.Faults, s.fault(parent, field, wrongHash))
	case parent.child != "":
		s.add(data, parent.child, depth)
	default:
		s.add(data, field, depth)
	}
}

// refuse leaves out the validator's messages, which can quote the config.
func (s *Source) refuse(p part, data []byte, found report.Report, err error) {
	add := func(field, format string, args ...any) {
		s.Faults = append(s.Faults, s.fault(p, field, format, args...))
	}
	if doc, err := yamlfile.Parse("", data); err == nil && doc.Header("variant") != "" {
		add("", "holds a Butane config, which Ignition cannot read; list that file under butane instead")
		return
	}
	if !errors.Is(err, ignerrors.ErrInvalid) || !found.IsFatal() {
		add("", "not an Ignition config of a spec from 3.0.0 to %s; check its JSON and ignition.version", types.MaxVersion)
		return
	}
	for _, entry := range found.Entries {
		if entry.Kind.IsFatal() {
			add(fieldOf(entry), "Ignition refuses this; correct it by the spec that ignition.version names")
		}
	}
}

func fieldOf(entry report.Entry) (field string) {
	for _, step := range entry.Context.Path {
		if i, ok := step.(int); ok {
			field = yamlfile.Index(field, i)
		} else {
			field = yamlfile.Child(field, fmt.Sprint(step))
		}
	}
	return field
}

// fault places a problem at a part's field or, for an embedded config, where the file embeds it.
func (s *Source) fault(p part, field, format string, args ...any) yamlfile.Fault {
	f := yamlfile.Fault{File: s.name, Field: field, Problem: fmt.Sprintf(format, args...)}
	switch {
	case p.child != "" && field != "":
		f.Field, f.Problem = p.child, "in its "+field+": "+f.Problem
	case p.child != "":
		f.Field = p.child
	case s.isButane && field == "kernelArguments":
		f.Field = "kernel_arguments"
	}
	if s.lines != nil {
		f.Line = s.lines.Line(f.Field)
	}
	return f
}

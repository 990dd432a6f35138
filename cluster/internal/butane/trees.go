package butane

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// planter adds trees to the storage section, whose own entries may set attributes of their files.
type planter struct {
	*translator
	storage *storage
	// files and links give the index of the entry for a path.
	files, links map[string]int
	dirs         map[string]bool
}

func (t *translator) addTrees(s *storage) {
	p := planter{translator: t, storage: s, files: map[string]int{}, links: map[string]int{}, dirs: map[string]bool{}}
	for i, f := range s.Files {
		p.files[f.Path] = i
	}
	for i, l := range s.Links {
		p.links[l.Path] = i
	}
	for _, d := range s.Directories {
		p.dirs[d.Path] = true
	}
	for i, tr := range s.Trees {
		p.plant(item("storage.trees", i), tr)
	}
}

func (p *planter) plant(field string, tr tree) {
	if tr.Path != "" && !path.IsAbs(tr.Path) {
		p.doc.Faultf(field+".path", "path not absolute; start it with /")
	}
	base, info, err := p.local.find(tr.Local)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder; embed a file with contents.local in storage.files", yamlfile.Quote(base))
	}
	if err == nil {
		err = fs.WalkDir(p.local.root.FS(), base, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return p.local.explain(name, err)
			}
			inside := name
			if base != "." {
				inside = strings.TrimPrefix(name, base)
			}
			err = p.add(field, name, path.Join("/", tr.Path, inside), entry)
			if err != nil && !errors.Is(err, errTooLarge) {
				p.doc.Faultf(field, "%v", err)
				return nil
			}
			return err
		})
	}
	if err != nil {
		p.doc.Faultf(field+".local", "%v", err)
	}
}

// add puts the local entry called name at dest. A folder needs no entry: Ignition makes parents.
func (p *planter) add(field, name, dest string, entry fs.DirEntry) error {
	_, isFile := p.files[dest]
	_, isLink := p.links[dest]
	switch kind := entry.Type(); {
	case !utf8.ValidString(name):
		return fmt.Errorf("the name %s is not UTF-8; rename it", yamlfile.Quote(name))
	case kind == fs.ModeDir && !isFile && !isLink:
		p.dirs[dest] = true
		return nil
	case kind.IsRegular() && !isLink && !p.dirs[dest]:
		return p.addFile(field, name, dest, entry)
	case kind == fs.ModeSymlink && !isFile && !p.dirs[dest]:
		return p.addLink(field, name, dest)
	case kind&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return fmt.Errorf("%s is not a file, folder or link; move it out of the tree", yamlfile.Quote(name))
	}
	return fmt.Errorf("%s is another kind of entry elsewhere in the config; keep one of the two", yamlfile.Quote(dest))
}

func (p *planter) addFile(field, name, dest string, entry fs.DirEntry) error {
	i, listed := p.files[dest]
	if listed && p.storage.Files[i].Contents.Source != nil {
		return fmt.Errorf("%s has contents from storage.files or another tree too; keep one of the two", yamlfile.Quote(dest))
	}
	info, err := entry.Info()
	if err != nil {
		return p.local.explain(name, err)
	}
	data, err := p.local.read(name)
	if err != nil {
		return err
	}
	if !listed {
		i = len(p.storage.Files)
		p.files[dest] = i
		p.origins[item("storage.files", i)] = origin{field: field, made: dest}
		p.storage.Files = append(p.storage.Files, file{Node: types.Node{Path: dest}})
	}
	f := &p.storage.Files[i]
	if util.NilOrEmpty(f.Contents.Compression) {
		store(&f.Contents, data)
	} else {
		f.Contents.Source = new(dataURL(data))
	}
	switch {
	case f.Mode != nil:
	case info.Mode()&0o111 != 0:
		f.Mode = &mode{bits: 0o755}
	default:
		f.Mode = &mode{bits: 0o644}
	}
	return nil
}

// addLink does not follow the link: its target means something on the machine, not here.
func (p *planter) addLink(field, name, dest string) error {
	i, listed := p.links[dest]
	if listed && !util.NilOrEmpty(p.storage.Links[i].Target) {
		return fmt.Errorf("%s has a target from storage.links or another tree too; keep one of the two", yamlfile.Quote(dest))
	}
	target, err := p.local.root.Readlink(name)
	if err != nil {
		return p.local.explain(name, err)
	}
	if !utf8.ValidString(target) {
		return fmt.Errorf("the target of %s is not UTF-8; rename it", yamlfile.Quote(name))
	}
	if !listed {
		i = len(p.storage.Links)
		p.links[dest] = i
		p.origins[item("storage.links", i)] = origin{field: field, made: dest}
		p.storage.Links = append(p.storage.Links, types.Link{Node: types.Node{Path: dest}})
	}
	p.storage.Links[i].Target = &target
	return nil
}

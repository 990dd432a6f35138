package provision

import (
	"io/fs"
	"strconv"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// Flat is a machine's merged Butane, as a running node can take it.
type Flat struct {
	Extras map[string]nodeconfig.Extra
	// installed holds what only a first boot can do, by the name that messages give it.
	installed map[string]any
}

// Flatten merges the sources as Merge does, but cannot look into a config that is fetched at boot.
func Flatten(sources []*Source) Flat {
	var config types.Config
	var remote []types.Resource
	for _, p := range partsOf(sources) {
		if p.remote != nil {
			remote = append(remote, *p.remote)
		} else {
			config = ignition.Merge(config, p.config)
		}
	}
	f := Flat{Extras: map[string]nodeconfig.Extra{}, installed: map[string]any{}}
	install := func(name string, entries int, value any) {
		if entries > 0 {
			f.installed[name] = value
		}
	}
	storage, args := config.Storage, config.KernelArguments
	install("ignition.config.merge", len(remote), remote)
	install("kernel_arguments", len(args.ShouldExist)+len(args.ShouldNotExist), args)
	install("passwd", len(config.Passwd.Users)+len(config.Passwd.Groups), config.Passwd)
	install("storage.disks", len(storage.Disks), storage.Disks)
	install("storage.raid", len(storage.Raid), storage.Raid)
	install("storage.filesystems", len(storage.Filesystems), storage.Filesystems)
	install("storage.luks", len(storage.Luks), storage.Luks)
	for _, dir := range storage.Directories {
		f.add(dir.Node, nodeconfig.Extra{Kind: nodeconfig.ExtraDirectory, Mode: fileMode(dir.Mode, 0o755)})
	}
	for _, file := range storage.Files {
		if data, ok := contentsOf(file); ok {
			f.add(file.Node, nodeconfig.Extra{Kind: nodeconfig.ExtraFile, Mode: fileMode(file.Mode, 0o644), Data: data})
		} else {
			f.installed["file "+file.Path] = file
		}
	}
	for _, link := range storage.Links {
		if util.IsTrue(link.Hard) || link.Target == nil {
			f.installed["hard link "+link.Path] = link
		} else {
			f.add(link.Node, nodeconfig.Extra{Kind: nodeconfig.ExtraLink, Target: *link.Target})
		}
	}
	for _, unit := range config.Systemd.Units {
		f.addUnit(unit)
	}
	return f
}

func (f Flat) add(node types.Node, extra nodeconfig.Extra) {
	extra.User, extra.Group = owner(node.User.Name, node.User.ID), owner(node.Group.Name, node.Group.ID)
	f.Extras[node.Path] = extra
}

func (f Flat) addUnit(unit types.Unit) {
	text := func(contents string) nodeconfig.Extra {
		return nodeconfig.Extra{Kind: nodeconfig.ExtraFile, Mode: 0o644, Data: []byte(contents)}
	}
	for _, dropin := range unit.Dropins {
		if dropin.Contents != nil {
			f.Extras[dropinPath(unit, dropin)] = text(*dropin.Contents)
		}
	}
	if path := "/etc/systemd/system/" + unit.Name; util.IsTrue(unit.Mask) {
		f.Extras[path] = nodeconfig.Extra{Kind: nodeconfig.ExtraLink, Target: "/dev/null"}
	} else if util.NotEmpty(unit.Contents) {
		f.Extras[path] = text(*unit.Contents)
	}
	if key := nodeconfig.UnitPrefix + unit.Name; util.IsTrue(unit.Enabled) {
		f.Extras[key] = nodeconfig.Extra{Kind: nodeconfig.ExtraEnabled}
	} else if util.IsFalse(unit.Enabled) {
		f.Extras[key] = nodeconfig.Extra{Kind: nodeconfig.ExtraDisabled}
	}
}

// contentsOf fails unless the config holds all of the file. Without a source, Ignition keeps what is there.
func contentsOf(file types.File) (all []byte, ok bool) {
	for _, r := range append([]types.Resource{file.Contents}, file.Append...) {
		if !isEmbedded(r) {
			return nil, false
		}
		data, err := unpack(r, maxUnpacked)
		if err != nil {
			return nil, false
		}
		all = append(all, data...)
	}
	return all, true
}

func owner(name *string, id *int) string {
	switch {
	case id != nil && *id != 0:
		return strconv.Itoa(*id)
	case name != nil && *name != "root":
		return *name
	}
	return ""
}

func fileMode(bits *int, fallback fs.FileMode) fs.FileMode {
	if bits == nil {
		return fallback
	}
	return yamlfile.Mode(*bits).FileMode()
}

package provision

import (
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

const needed = "%q would replace or turn off a unit that the node needs; change it with a drop-in"

// unitAt returns the unit that a file at name is, or nothing.
func unitAt(name string) string {
	switch path.Dir(name) {
	case "/etc/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system", "/usr/local/lib/systemd/system":
		return path.Base(name)
	}
	return ""
}

func dropinPath(unit types.Unit, dropin types.Dropin) string {
	return "/etc/systemd/system/" + unit.Name + ".d/" + dropin.Name
}

func (c checker) isOwnUnit(name string) bool {
	return slices.Contains([]string{"firstbootd.service", "kubelet.service", "containerd.service", "systemd-networkd.service"}, name) ||
		strings.HasPrefix(name, "imgctl-") && c.image.units[name]
}

// unitsOf lists the units that a config brings.
func unitsOf(config types.Config) map[string]bool {
	units := map[string]bool{}
	for _, unit := range config.Systemd.Units {
		units[unit.Name] = util.NotEmpty(unit.Contents)
	}
	for _, file := range config.Storage.Files {
		units[unitAt(file.Path)] = true
	}
	for _, link := range config.Storage.Links {
		units[unitAt(link.Path)] = true
	}
	return units
}

func (c checker) hasUnit(name string) bool {
	template := name
	if prefix, _, ok := strings.Cut(name, "@"); ok {
		template = prefix + "@" + path.Ext(name)
	}
	return c.image.units[name] || c.addedUnits[name] || c.image.units[template] || c.addedUnits[template]
}

func (c checker) units(units []types.Unit) {
	for i, unit := range units {
		field := yamlfile.Index("systemd.units", i)
		switch {
		case c.isOwnUnit(unit.Name) && (util.NotEmpty(unit.Contents) || util.IsTrue(unit.Mask) || util.IsFalse(unit.Enabled)):
			c.fail(field, needed, unit.Name)
		case c.hasUnit(unit.Name):
		case util.IsTrue(unit.Enabled):
			c.fail(field, "the image has no unit %q, and Ignition would not say so; give it contents, or add its package to the profile", unit.Name)
		case len(unit.Dropins) > 0:
			c.Warnings = append(c.Warnings, c.source.fault(c.part, field,
				"the image has no unit %q, so its drop-ins work only if something makes it at boot; check the name", unit.Name))
		}
		if util.NotEmpty(unit.Contents) {
			if err := CheckPath("/etc/systemd/system/"+unit.Name, false, c.node.Written); err != nil {
				c.fail(field, "%q %v", unit.Name, err)
			}
		}
		for j, dropin := range unit.Dropins {
			name := dropinPath(unit, dropin)
			if err := CheckPath(name, false, c.node.Written); err != nil {
				c.fail(yamlfile.Index(field+".dropins", j), "%q %v", name, err)
			}
		}
	}
}

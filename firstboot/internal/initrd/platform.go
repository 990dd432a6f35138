package initrd

import "strings"

// platformHints maps what firmware says of a machine to Ignition's platforms. QEMU comes last,
// because clouds are built on it.
var platformHints = []struct{ field, prefix, platform string }{
	{"sys_vendor", "Amazon EC2", "aws"},
	{"chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77", "azure"},
	{"product_name", "Google Compute Engine", "gcp"},
	{"sys_vendor", "Hetzner", "hetzner"},
	{"product_name", "OpenStack", "openstack"},
	{"sys_vendor", "VMware", "vmware"},
	{"sys_vendor", "QEMU", "qemu"},
}

// platform says where Ignition looks for the config. One image serves all, so it is detected.
func (s Stage) platform() string {
	cmdline, _ := s.Root.ReadFile("/proc/cmdline") // What cannot be read gives no hint.
	var named string
	for arg := range strings.FieldsSeq(string(cmdline)) {
		if value, ok := strings.CutPrefix(arg, "ignition.platform.id="); ok {
			named = value
		}
	}
	if named != "" {
		return named
	}
	for _, hint := range platformHints {
		if value, _ := s.Root.ReadFile("/sys/class/dmi/id/" + hint.field); strings.HasPrefix(string(value), hint.prefix) {
			return hint.platform
		}
	}
	return "metal"
}

package initrd

import "strings"

// platformHints maps what firmware says of a machine to Ignition's platforms.
var platformHints = []struct{ field, prefix, platform string }{
	{"sys_vendor", "Amazon EC2", "aws"},
	{"chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77", "azure"},
	{"product_name", "Google Compute Engine", "gcp"},
	{"sys_vendor", "Hetzner", "hetzner"},
	{"product_name", "OpenStack", "openstack"},
	{"sys_vendor", "VMware", "vmware"},
}

// platform says where Ignition looks for the config. One image serves all, so it is detected.
func (s Stage) platform() string {
	if named := s.kernelArg("ignition.platform.id"); named != "" {
		return named
	}
	for _, hint := range platformHints {
		if value, _ := s.Root.ReadFile("/sys/class/dmi/id/" + hint.field); strings.HasPrefix(string(value), hint.prefix) {
			return hint.platform
		}
	}
	// Distributions put their own name on QEMU's machines, but its config device stays.
	if s.Root.Exists("/sys/bus/acpi/devices/QEMU0002:00") {
		return "qemu"
	}
	return "metal"
}

// kernelArg returns an argument's last value, which is the one that counts.
func (s Stage) kernelArg(name string) (last string) {
	cmdline, _ := s.Root.ReadFile("/proc/cmdline") // What cannot be read sets nothing.
	for arg := range strings.FieldsSeq(string(cmdline)) {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			last = value
		}
	}
	return last
}

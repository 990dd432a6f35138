package butane

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// config is Butane's format: Ignition's newest, with keys in snake case and a few more fields.
// Those have a yaml tag and stay out of the JSON. A field hides the embedded one of its name.
type config struct {
	Variant         string                `json:"-" yaml:"variant"`
	Version         string                `json:"-" yaml:"version"`
	Ignition        metadata              `json:"ignition"`
	KernelArguments types.KernelArguments `json:"kernelArguments"`
	Passwd          passwd                `json:"passwd"`
	Storage         storage               `json:"storage"`
	Systemd         systemd               `json:"systemd"`

	BootDevice yamlfile.Reserved `json:"-" yaml:"boot_device" why:"describes Fedora CoreOS's boot disk, and imgctl's images have another layout"`
	Grub       yamlfile.Reserved `json:"-" yaml:"grub" why:"configures Fedora CoreOS's boot loader, which imgctl's images do not use"`
}

type metadata struct {
	types.Ignition
	Version string `json:"version" yaml:"-"`
	Config  struct {
		Merge   []resource `json:"merge"`
		Replace resource   `json:"replace"`
	} `json:"config"`
	Security struct {
		TLS struct {
			CertificateAuthorities []resource `json:"certificateAuthorities"`
		} `json:"tls"`
	} `json:"security"`
}

type resource struct {
	types.Resource
	Inline *string `json:"-" yaml:"inline"`
	Local  *string `json:"-" yaml:"local"`
}

type passwd struct {
	types.Passwd
	Users []user `json:"users"`
}

type user struct {
	types.PasswdUser
	SSHAuthorizedKeysLocal []string `json:"-" yaml:"ssh_authorized_keys_local"`
}

type storage struct {
	types.Storage
	Directories []directory  `json:"directories"`
	Files       []file       `json:"files"`
	Filesystems []filesystem `json:"filesystems"`
	Luks        []luks       `json:"luks"`
	Trees       []tree       `json:"-" yaml:"trees"`
}

type directory struct {
	types.Node
	Mode *mode `json:"mode"`
}

type file struct {
	types.Node
	Append   []resource `json:"append"`
	Contents resource   `json:"contents"`
	Mode     *mode      `json:"mode"`
}

type filesystem struct {
	types.Filesystem
	WithMountUnit bool `json:"-" yaml:"with_mount_unit"`
}

type luks struct {
	types.Luks
	KeyFile resource `json:"keyFile"`
}

type tree struct {
	Local string `yaml:"local"`
	Path  string `yaml:"path"`
}

type systemd struct {
	Units []unit `json:"units"`
}

type unit struct {
	types.Unit
	ContentsLocal *string  `json:"-" yaml:"contents_local"`
	Dropins       []dropin `json:"dropins"`
}

type dropin struct {
	types.Dropin
	ContentsLocal *string `json:"-" yaml:"contents_local"`
}

// keyOf returns a field's key in Butane, or nothing if it has none.
func keyOf(f reflect.StructField) string {
	if key, ok := f.Tag.Lookup("yaml"); ok {
		return strings.TrimPrefix(key, "-")
	}
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return snakeCase(name)
}

// snakeCase turns a key of Ignition's into Butane's.
func snakeCase(name string) string {
	var key strings.Builder
	for _, r := range strings.ReplaceAll(name, "MiB", "Mib") {
		if unicode.IsUpper(r) {
			key.WriteByte('_')
		}
		key.WriteRune(unicode.ToLower(r))
	}
	return key.String()
}

// item names a list's entry as yamlfile does.
func item(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

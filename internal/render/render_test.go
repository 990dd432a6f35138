package render

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func wantInvalid(t *testing.T, err error, text string) {
	t.Helper()
	if !invalid.Is(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want invalid input with %q", err, text)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func files(paths ...string) (all []manifests.File) {
	for _, path := range paths {
		all = append(all, manifests.File{Path: path, Mode: 0o600, Data: []byte("rendered")})
	}
	return all
}

func TestWriteReplacesOnlyItsOwnFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	must(t, Write(dir, files("/etc/old/a", "/etc/b")))
	notes := filepath.Join(dir, "etc/notes")
	must(t, os.WriteFile(notes, []byte("mine"), 0o644))

	must(t, Write(dir, files("/etc/b")))
	if _, err := os.Stat(filepath.Join(dir, "etc/old")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the earlier run's folder: %v", err)
	}
	wantInvalid(t, Write(dir, files("/etc/notes")), "in the way")
	if data, err := os.ReadFile(notes); string(data) != "mine" {
		t.Errorf("the user's file: %q, %v", data, err)
	}
}

func TestWriteRefusesAFolderThatItDidNotMake(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "cluster.yaml"), nil, 0o644))
	wantInvalid(t, Write(dir, files("/a")), "did not write")
	wantInvalid(t, Write(filepath.Join(dir, "cluster.yaml"), files("/a")), "not a folder")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestWriteFollowsNoLinkOutOfItsFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	must(t, Write(dir, nil))
	must(t, os.Symlink(outside, filepath.Join(dir, "etc")))
	err := Write(dir, files("/etc/a"))
	if entries, _ := os.ReadDir(outside); err == nil || len(entries) > 0 {
		t.Errorf("got %v, and wrote %v", err, entries)
	}
}

func TestOnlyFilesKnownToBePublicAreShown(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
	for content, shown := range map[string]bool{
		"# Our CA\n" + certificate + certificate:                                         true,
		"kind: Policy\nrules: [{resources: [{resources: [secrets]}]}]\n":                 true,
		`{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration"}`: true,

		certificate + "-----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----\n": false,
		certificate + "31ada4fd\n":                                    false,
		"31ada4fd,ann,1000\n":                                         false,
		"\x00\x01\xfe":                                                false,
		"kind: Config\nusers: []\n":                                   false,
		"kind: EncryptionConfiguration\n":                             false,
		"kind: Policy\n# password: hunter2\n":                         false,
		"kind: TracingConfiguration\nendpoint: https://ann:pw@host\n": false,
	} {
		secrets := nodeconfig.Secrets{Files: map[string][]byte{"/f": []byte(content)}}
		if got := string(redactFiles(secrets).Files["/f"]); shown && got != content || !shown && got != "REDACTED\n" {
			t.Errorf("%q became %q", content, got)
		}
	}
}

func ranges(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func TestAddressesFollowTheClustersFamilies(t *testing.T) {
	config := nodeconfig.Config{Network: nodeconfig.Network{ServiceCIDRs: ranges("fd01::/112", "10.96.0.0/12"), NodeCIDRs: ranges("192.0.2.0/24")}}
	config.ControlPlane.VIP = netip.MustParseAddr("192.0.2.10")
	order := func(list string) ([]netip.Addr, error) {
		var addresses []netip.Addr
		for text := range strings.SplitSeq(list, ",") {
			addresses = append(addresses, netip.MustParseAddr(text))
		}
		return byFamily(addresses, config)
	}
	if got, err := order("192.0.2.21,2001:db8::21"); fmt.Sprint(got) != "[2001:db8::21 192.0.2.21]" {
		t.Errorf("got %v, %v", got, err)
	}
	for list, want := range map[string]string{
		"192.0.2.21": "one IPv6 address", "192.0.2.10": "vip", "127.0.0.1": "cannot be", "10.96.0.5": "service range", "203.0.113.21": "nodeCIDRs",
		"192.0.2.21,192.0.2.22,2001:db8::21": "has 2",
	} {
		_, err := order(list)
		wantInvalid(t, err, want)
	}
}

func TestAListedNodesAddressIsTheOneThatItWouldPick(t *testing.T) {
	config := nodeconfig.Config{
		Network: nodeconfig.Network{ServiceCIDRs: ranges("10.96.0.0/12")},
		Interfaces: []nodeconfig.Interface{
			{Addresses: ranges("192.0.2.21/24", "2001:db8::21/64")},
			{Addresses: ranges("203.0.113.21/24"), Gateways: []netip.Addr{netip.MustParseAddr("203.0.113.1")}},
		},
	}
	if got := fmt.Sprint(StaticAddresses(config)); got != "[203.0.113.21]" {
		t.Errorf("by the default route: %s", got)
	}
	other := config
	other.Interfaces = []nodeconfig.Interface{{DHCP: true}, config.Interfaces[0]}
	if got := StaticAddresses(other); len(got) > 0 {
		t.Errorf("with the default route from DHCP: %s", got)
	}
	other.Interfaces = []nodeconfig.Interface{config.Interfaces[1], {Addresses: ranges("192.0.2.21/24"), Gateways: []netip.Addr{netip.MustParseAddr("192.0.2.1")}}}
	if got := fmt.Sprint(StaticAddresses(other)); got != "[203.0.113.21]" {
		t.Errorf("with two default routes: %s", got)
	}
	config.Network.NodeCIDRs = ranges("192.0.2.0/24")
	if got := fmt.Sprint(StaticAddresses(config)); got != "[192.0.2.21]" {
		t.Errorf("by network.nodeCIDRs: %s", got)
	}
}

func TestASecretBesideAPolicyIsHidden(t *testing.T) {
	const (
		path   = nodeconfig.CarriedAddonsDir + "/manifests/001-a.yaml"
		policy = "apiVersion: kyverno.io/v1\nkind: Policy\nmetadata: {name: a}\n"
		secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {tls.key: LS0t}\n"
	)
	for content, want := range map[string]string{policy: policy, policy + secret: "REDACTED\n"} {
		if got := string(redactFiles(nodeconfig.Secrets{Files: map[string][]byte{path: []byte(content)}}).Files[path]); got != want {
			t.Errorf("%q became %q", content, got)
		}
	}
}

package netboot

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/invalid"
)

func wantInvalid(t *testing.T, err error, text string) {
	t.Helper()
	if !invalid.Is(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want invalid input with %q", err, text)
	}
}

func TestFaultyOptions(t *testing.T) {
	f := newFixture(t, nil)
	for want, change := range map[string]func(*Options){
		"did you mean general":  func(o *Options) { o.DefaultPool = "genral" },
		"has no such node":      func(o *Options) { o.Wipe = []string{"cp2"} },
		"has no MAC":            func(o *Options) { o.Wipe = []string{"cloud1"} },
		"say --wipe cp1":        func(o *Options) { o.Wipe = []string{cpOtherMAC} },
		"would not be served":   func(o *Options) { o.Wipe = []string{strangerMAC} },
		"make one with `imgctl": func(o *Options) { o.ClusterFile += ".gone" },
	} {
		options := f.Options
		change(&options)
		_, err := newServer(options)
		wantInvalid(t, err, want)
	}
}

func TestFaultyImages(t *testing.T) {
	f := newFixture(t, nil)
	manifest := f.content(t, "manifest.json")
	for _, c := range []struct{ old, new, want string }{
		{"imgctl/v1", "imgctl/v2", "is not a manifest"},
		{`"pxe"`, `"iso"`, "lists no uki"},
		{"p-amd64.root", "../cluster.yaml", "not a plain file name"},
		{"p-amd64.root", "gone.root", "no such file"},
		{"70001", "70000", "is not the file of 70000 bytes"},
		{"console=ttyS0", `a\nshell`, "iPXE cannot pass on"},
		{"console=ttyS0", "a=${mac}", "iPXE cannot pass on"},
		{"b c", "b || c", "iPXE cannot pass on"},
	} {
		must(t, os.WriteFile(filepath.Join(f.out, "manifest.json"), []byte(strings.ReplaceAll(manifest, c.old, c.new)), 0o600))
		_, err := openImages(f.out)
		wantInvalid(t, err, c.want)
	}
	_, err := openImages(t.TempDir())
	wantInvalid(t, err, "imgctl build --format pxe")
}

func TestImageOfAnotherProfileIsNotServed(t *testing.T) {
	f := newFixture(t, nil)
	f.edit(t, strings.Replace(clusterText, "flannel", "cilium-kpr", 1))
	s, err := newServer(f.Options)
	must(t, err)
	wantInvalid(t, s.Serve(t.Context(), f.out), `an image of the profile "flannel"`)
}

func TestQuota(t *testing.T) {
	var q quota
	var releases []func()
	for address := netip.MustParseAddr("192.0.2.0"); address.As4()[3] < 100; address = address.Next() {
		for range 2 * maxTransfersPerAddress {
			if release := q.take(address); release != nil {
				releases = append(releases, release)
			}
		}
	}
	if len(releases) != maxTransfers || len(q.byAddress) != maxTransfers/maxTransfersPerAddress {
		t.Errorf("%d transfers for %d clients", len(releases), len(q.byAddress))
	}
	for _, release := range releases {
		release()
		release()
	}
	if q.total != 0 || len(q.byAddress) != 0 {
		t.Errorf("%d transfers for %d clients are left", q.total, len(q.byAddress))
	}
}

func FuzzUnwrapUDP(f *testing.F) {
	f.Add([]byte("\x00\x44\x00\x43\x00\x0a\x00\x00hi, padding"))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		payload, _, ok := unwrapUDP(datagram, 67)
		if ok && (string(datagram[2:4]) != "\x00\x43" || len(payload)+8 != int(datagram[4])<<8|int(datagram[5])) {
			t.Errorf("took %q from %q", payload, datagram)
		}
	})
}

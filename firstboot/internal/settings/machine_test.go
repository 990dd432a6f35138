package settings

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const plainNode = `{"apiVersion":"imgctl/v1","kind":"NodeConfig","cluster":"a","role":"control-plane","controlPlane":{"nodeAccess":"local"},
"network":{"podCIDRs":["10.244.0.0/16"],"serviceCIDRs":["10.96.0.0/12"],"dnsDomain":"cluster.local"},"nodeName":"hostname",
"cni":{"provider":"cilium","kubeProxyReplacement":true}}`

type extras = map[string]nodeconfig.Extra

var enabled = nodeconfig.Extra{Kind: nodeconfig.ExtraEnabled}

func file(text string) nodeconfig.Extra {
	return nodeconfig.Extra{Kind: nodeconfig.ExtraFile, Mode: 0o644, Data: []byte(text)}
}

type machine struct {
	host.Root
	t   *testing.T
	ran []string
	// broken is a unit for which every command fails.
	broken string
}

func newMachine(t *testing.T) *machine {
	m := &machine{Root: host.Root(t.TempDir()), t: t}
	m.write(imagemeta.CABundlePath, "IMAGE CA\n")
	m.write("/etc/passwd", fmt.Sprintf("ann:x:%d:0::/srv/ann:/bin/sh\n", os.Geteuid()))
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(path, text string) { m.must(m.WriteFile(path, []byte(text), 0o644)) }

func (m *machine) want(dir, unit string) {
	link := m.Path(dir + "multi-user.target.wants/" + unit)
	m.must(errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink("../"+unit, link)))
}

func (m *machine) settings(all extras) nodeconfig.Settings {
	config, err := nodeconfig.Parse([]byte(plainNode))
	m.must(err)
	secrets := nodeconfig.Secrets{APIVersion: nodeconfig.APIVersion, Kind: nodeconfig.SecretsKind, Extras: map[string]string{}}
	for key, extra := range all {
		secrets.Extras[key] = fmt.Sprint(extra)
	}
	return nodeconfig.Settings{Config: config, Secrets: secrets, Extras: all}
}

// change gives Prepare the old settings as a node has them.
func (m *machine) change(from, to nodeconfig.Settings) {
	m.t.Helper()
	from.Extras, m.ran = nil, nil
	m.must(Prepare(m.Root, from, to))
	m.must(Install(m.t.Context(), m.Root, m.run))
}

func (m *machine) undo() {
	m.t.Helper()
	m.ran = nil
	m.must(Undo(m.t.Context(), m.Root, m.run))
}

func (m *machine) run(_ context.Context, _ string, args ...string) (out []byte, err error) {
	m.ran = append(m.ran, strings.Join(args, " "))
	if args[0] == "is-failed" {
		for _, unit := range args[2:] {
			out = fmt.Appendln(out, map[bool]string{true: "failed", false: "active"}[unit == m.broken])
		}
	} else if slices.Contains(args, m.broken) {
		err = errors.New(m.broken + " failed")
	}
	return out, err
}

func (m *machine) wantRan(want ...string) {
	m.t.Helper()
	if !slices.Equal(m.ran, want) {
		m.t.Errorf("ran  %q\nwant %q", m.ran, want)
	}
}

// wantPaths takes the mode and the contents or target of each path, or nothing for one that is absent.
func (m *machine) wantPaths(want map[string]string) {
	m.t.Helper()
	for path, text := range want {
		extra, err := capture(m.Root, path)
		m.must(err)
		got := strings.TrimSpace(fmt.Sprintf("%v %s%s", extra.Mode, extra.Data, extra.Target))
		if (text == "") != (extra.Kind == nodeconfig.ExtraAbsent) || !strings.HasPrefix(got, text) {
			m.t.Errorf("%s: got %s %q, want %q", path, extra.Kind, got, text)
		}
	}
}

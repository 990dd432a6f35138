package debian

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"
)

func TestResolve(t *testing.T) {
	resolver := NewResolver(Index{
		"app":     {Version: "1", Depends: "heavy | light, lib (>= 2), dpkg, python3:any"},
		"frugal":  {Version: "1", Depends: "heavy | light, middle"},
		"middle":  {Version: "1", Depends: "light"},
		"heavy":   {Version: "1"},
		"light":   {Version: "1", Provides: "mailer, abi (= 3)", Conflicts: "mailer, lib (<< 2), lib:i386"},
		"rival":   {Version: "1", Provides: "mailer"},
		"lib":     {Version: "2.1", Depends: "app"},
		"python3": {Version: "3"},
		"plugin":  {Version: "1", Depends: "abi (= 3)"},
		"future":  {Version: "1", Depends: "lib (>= 3)"},
		"dpkg":    {Version: "1"},
	}, []string{"dpkg"})
	for wanted, want := range map[string]string{
		"app":         "app heavy lib python3",
		"app light":   "app lib light python3",
		"frugal":      "frugal light middle",
		"plugin":      "light plugin",
		"future":      "error: future needs lib (>= 3)",
		"light rival": "error: light conflicts with rival",
		"mailer":      "error: mailer is a virtual package: name one of [light rival]",
		"absent":      "error: no package is named absent",
		"dpkg":        "error: dpkg is for installing packages",
	} {
		names, err := resolver.Resolve(strings.Fields(wanted))
		if message, fails := strings.CutPrefix(want, "error: "); fails {
			wantError(t, err, message)
		} else if got := strings.Join(names, " "); got != want || err != nil {
			t.Errorf("%s resolves to %q, %v; want %q", wanted, got, err, want)
		}
	}
}

func TestMirrorsComeFromFlagThenEnvironmentThenApt(t *testing.T) {
	apt := ReadApt(fstest.MapFS{
		"sources.list": {Data: []byte("# deb http://off.example/debian trixie main\n" +
			"deb http://ubuntu.example/ubuntu noble main\ndeb [arch=amd64] https://vendor.example/linux/debian trixie stable\n" +
			"deb [signed-by=/k] http://security.example/debian-security/ trixie-security main # note\n")},
		"sources.list.d/debian.sources": {Data: []byte("Types: deb\nEnabled: no\nURIs: http://off.example/debian\nSuites: trixie\nComponents: main\n\n" +
			"Types: deb deb-src\n# a comment\nURIs: http://apt.example/debian\nSuites: bookworm bookworm-updates\nComponents: main contrib\n")},
		"apt.conf.d/10dates": {Data: []byte(`Acquire::Check-Valid-Until "false";`)},
	})
	if !apt.IgnoreExpiry || ReadApt(fstest.MapFS{"apt.conf": {Data: []byte(`// Acquire::Check-Date "false";`)}}).IgnoreExpiry {
		t.Error("apt's setting for dates is misread")
	}
	for _, c := range []struct{ flag, env, main, security string }{
		{"", "", "http://apt.example/debian", "http://security.example/debian-security"},
		{"", "http://env.example/debian/", "http://env.example/debian", "http://env.example/debian-security"},
		{"http://flag.example/debian", "http://env.example/debian", "http://flag.example/debian", "http://flag.example/debian-security"},
	} {
		t.Setenv("IMGCTL_MIRROR", c.env)
		mirrors, err := FindMirrors(c.flag, apt)
		if want := map[string]string{MainArchive: c.main, SecurityArchive: c.security}; err != nil || !maps.Equal(mirrors.URLs, want) {
			t.Errorf("%+v: got %v, %v", c, mirrors.URLs, err)
		}
	}
	_, err := FindMirrors("mirror.example/debian", apt)
	wantError(t, err, "not an http or https URL")

	t.Setenv("IMGCTL_MIRROR", "")
	t.Setenv("IMGCTL_SECURITY_MIRROR", "http://own.example/security")
	mirrors, err := FindMirrors("", apt)
	if want := map[string]string{MainArchive: "http://apt.example/debian", SecurityArchive: "http://own.example/security"}; err != nil || !maps.Equal(mirrors.URLs, want) {
		t.Errorf("with only a security mirror: %v, %v", mirrors.URLs, err)
	}
}

package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/profiles"
)

// expectExit runs a command line, and returns its stdout if it is to succeed, else its stderr.
func expectExit(t *testing.T, want int, line string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := Run(t.Context(), strings.Fields(line), &stdout, &stderr); got != want {
		t.Fatalf("%s: exit %d, want %d: %s", line, got, want, stderr.String())
	}
	if want == 0 {
		return stdout.String()
	}
	if stdout.Len() > 0 {
		t.Errorf("%s failed, yet printed %s", line, stdout.String())
	}
	return stderr.String()
}

// enterFolderWithBase moves to a new folder that holds base.yaml and its lock.
func enterFolderWithBase(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	lock := profiles.Lock{APIVersion: profiles.APIVersion, Kind: profiles.LockKind, Go: profiles.Toolchain{Version: "go1.26.1"}}
	for name, data := range map[string][]byte{
		"base.yaml": []byte(expectExit(t, 0, "profiles show cilium-kpr")),
		"base.lock": lock.Marshal(),
	} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestInitThenIgnition(t *testing.T) {
	enterFolderWithBase(t)
	if out := expectExit(t, 0, "init prod --profile base.yaml -o it's"); !strings.Contains(out, `cd -- 'it'"'"'s'`) {
		t.Errorf("got %s", out)
	}
	config := expectExit(t, 0, "ignition -f it's/cluster.yaml --role control-plane")
	t.Chdir("it's")
	if !json.Valid([]byte(config)) || config != expectExit(t, 0, "ignition --role control-plane") {
		t.Error("the config is not JSON, or depends on the folder")
	}
	for line, want := range map[string]string{
		"init prod":                             "--profile: calico, canal",
		"init prod --profile ../base.yaml":      "never overwrites",
		"ignition":                              "--role control-plane",
		"ignition --role worker":                "a worker would not know where",
		"ignition --role operator":              "is not a role",
		"ignition --role control-plane -f gone": "imgctl init",
		"profiles show cilium-krp":              "did you mean cilium-kpr?",
	} {
		if got := expectExit(t, exitInvalid, line); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", line, got, want)
		}
	}
}

func TestProfilesListsAndShows(t *testing.T) {
	if out := expectExit(t, 0, "profiles"); !strings.Contains(out, "\ncilium-kpr   1.36") {
		t.Errorf("got %s", out)
	}
	var list []struct{ Name string }
	if err := json.Unmarshal([]byte(expectExit(t, 0, "profiles --json")), &list); err != nil || len(list) != len(profiles.Names()) {
		t.Errorf("got %v, %v", list, err)
	}
	var shown struct{ SlotSize string }
	if err := json.Unmarshal([]byte(expectExit(t, 0, "profiles show cilium-kpr --json")), &shown); err != nil || shown.SlotSize != "4GiB" {
		t.Errorf("got %v, %v", shown, err)
	}
}

func TestProfileFlagsChooseOneProfile(t *testing.T) {
	enterFolderWithBase(t)
	for _, flags := range []profileFlags{{}, {profile: "cilium-kpr", file: "base.yaml"}} {
		if _, err := flags.load(); exitCode(err) != exitInvalid {
			t.Errorf("%+v: got %v", flags, err)
		}
	}
	expectExit(t, 0, "init prod --profile base.yaml")
	for flags, want := range map[profileFlags]string{
		{}:                      "prod",
		{file: "cluster.yaml"}:  "prod",
		{file: "profile.yaml"}:  "prod",
		{profile: "cilium-kpr"}: "cilium-kpr",
	} {
		if p, err := flags.load(); err != nil || p.Name != want {
			t.Errorf("%+v: got %+v, %v", flags, p, err)
		}
	}
}

package cli

import (
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// enterCluster moves to a new cluster's folder, and adds text to its cluster file.
func enterCluster(t *testing.T, text string, beside map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	expectExit(t, 0, "init prod --profile cilium-kpr")
	files := map[string]string{"cluster.yaml": "apiVersion: imgctl/v1\nkind: Cluster\nname: prod\nprofile: ./profile.yaml\n" + text}
	for _, set := range []map[string]string{files, beside} {
		for name, data := range set {
			if err := os.WriteFile(name, []byte(data), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestValidateNeedsNoSecrets(t *testing.T) {
	enterCluster(t, "proxy: {http: 'http://p', credentialsFile: secrets/proxy}\ncontrolPlane: {peers: [a, b]}\n", nil)
	if err := os.RemoveAll("secrets"); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	if code := Run(t.Context(), []string{"validate"}, &stdout, &stderr); code != 0 || stdout.String() != "cluster.yaml is valid\n" ||
		!strings.Contains(stderr.String(), "warning: cluster.yaml:6: controlPlane.peers: etcd needs a majority") {
		t.Errorf("exit %d: %s%s", code, &stdout, &stderr)
	}
	if schema, err := os.ReadFile("cluster.schema.json"); err != nil || string(schema) != expectExit(t, 0, "schema") {
		t.Errorf("init wrote another schema: %v", err)
	}
}

func TestValidateReportsAsJSON(t *testing.T) {
	enterCluster(t, "nodeName: dns\ncomponents: {kubelet: {config: {maxPod: 1}}}\n", nil)
	for file, want := range map[string]string{"cluster.yaml": "5 nodeName;6 components.kubelet.config.maxPod;", "absent.yaml": "0 ;"} {
		var stdout, stderr strings.Builder
		code := Run(t.Context(), []string{"validate", "--json", "-f", file}, &stdout, &stderr)
		var report struct {
			Valid  bool
			Faults []yamlfile.Fault
		}
		err := json.Unmarshal([]byte(stdout.String()), &report)
		got := ""
		for _, fault := range report.Faults {
			got += fmt.Sprintf("%d %s;", fault.Line, fault.Field)
		}
		if code != exitInvalid || err != nil || report.Valid || got != want || report.Faults[0].File != file {
			t.Errorf("exit %d, %v: %s", code, err, &stdout)
		}
	}
}

func TestAConfigOverThePlatformsLimitHasAWayOut(t *testing.T) {
	enterCluster(t, "proxy: {http: 'http://p'}\npools: {big: {butane: a.bu}}\n", map[string]string{
		"noise": string(disktest.Noise(1, 16<<10)),
		"a.bu":  "variant: fcos\nversion: 1.6.0\nstorage: {files: [{path: /etc/a, contents: {local: noise}}]}",
	})
	const big = "ignition --role control-plane --pool big"
	expectExit(t, 0, "ignition --role control-plane --platform aws")
	full := expectExit(t, 0, big+" --platform gcp")
	for line, want := range map[string]string{
		big + " --platform aws":   "aws takes 16384",
		big + " --platform ec2":   "use one of aws, azure",
		big + " --pointer a.ign":  "must be an https",
		"ignition --pool big":     "a worker would not know where",
		"ignition --node unknown": "there is no node",
	} {
		if got := expectExit(t, exitInvalid, line); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", line, got, want)
		}
	}
	raw := expectExit(t, 0, big+" --platform aws --pointer https://example.com/a.ign")
	pointer, _, err := ignition.Parse([]byte(raw))
	if err != nil || !strings.Contains(raw, `"version":"3.5.0"`) {
		t.Fatalf("got %s, %v; want a config of version 3.5.0", raw, err)
	}
	replace := pointer.Ignition.Config.Replace
	if *replace.Source != "https://example.com/a.ign" || *replace.Verification.Hash != fmt.Sprintf("sha512-%x", sha512.Sum512([]byte(full))) ||
		*pointer.Ignition.Proxy.HTTPSProxy != "http://p" || len(pointer.Storage.Files) > 0 {
		t.Errorf("got %+v", pointer)
	}
}

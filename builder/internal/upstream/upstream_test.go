package upstream

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const daemonSet = `apiVersion: apps/v1
kind: DaemonSet
spec:
  template:
    spec:
      initContainers:
      - image: "org/agent" # floats
        imagePullPolicy: 'Always'
      containers:
      - imagePullPolicy: Always
        image: quay.io/org/helper:1
`

func TestOfflineManifestPullsNothing(t *testing.T) {
	const settings = "apiVersion: v1\nkind: ConfigMap\ndata:\n  image: org/agent\n"
	listed := []string{"docker.io/org/agent-tools:v2", "docker.io/org/agent:v2"}
	edited, images, err := Offline([]byte(settings+"---\n"+daemonSet), listed)
	want := "---\n" + settings + "---\n" + strings.NewReplacer(`"org/agent"`, listed[1], "'Always'", "IfNotPresent", "Always", "IfNotPresent").Replace(daemonSet)
	if err != nil || string(edited) != want || !slices.Equal(images, append(listed, "quay.io/org/helper:1")) {
		t.Errorf("images %v, error %v, manifest:\n%s", images, err, edited)
	}
	for manifest, want := range map[string]string{
		daemonSet: "would pull org/agent",
		settings:  "no DaemonSet",
		"{apiVersion: apps/v1, kind: Job, spec: {template: {spec: {containers: [{image: 'a:1', imagePullPolicy: Always}]}}}}": "would pull a:1",
	} {
		if _, _, err := Offline([]byte(manifest), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMirrorsComeFromFlagsThenTheEnvironment(t *testing.T) {
	t.Setenv("IMGCTL_MANIFEST_MIRROR", "http://files.test/github/")
	t.Setenv("IMGCTL_REGISTRY_MIRROR", "quay.io=http://a.test:5000/quay/, b.test")
	for _, c := range []struct {
		flags       []string
		image, want string
	}{
		{nil, "quay.io/calico/node:v3", "http://a.test:5000/quay/calico/node"},
		{nil, "docker.io/library/busybox:1", "https://b.test/library/busybox"},
		{[]string{"ghcr.io=c.test"}, "quay.io/calico/node:v3", "https://quay.io/calico/node"},
	} {
		mirrors, err := FindMirrors("", c.flags, nil)
		if err != nil {
			t.Fatal(err)
		}
		if from, err := (Store{Mirrors: mirrors}).source(c.image); err != nil || from.at.String() != c.want {
			t.Errorf("%s is read from %s, error %v", c.image, &from.at, err)
		}
		if got, _ := mirrors.manifest("https://upstream.test/org/v1/a.yaml"); got != "http://files.test/github/org/v1/a.yaml" {
			t.Errorf("the manifest is read from %s", got)
		}
	}
	for _, bad := range []string{"quay.io=", "ftp://a.test", "quay.io/org=a.test", "https://me:secret@a.test", "https://me:se=cret@a.test"} {
		if _, err := FindMirrors("", []string{bad}, nil); err == nil || strings.Contains(err.Error(), "cret") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
	if _, err := FindMirrors("files.test", nil, nil); err == nil {
		t.Error("a manifest mirror without a scheme passes")
	}
}

func TestRegistryIsNotReadInPlainUnlessAsked(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
	defer server.Close()
	mirrors, err := FindMirrors("", []string{server.Listener.Addr().String()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = Store{Mirrors: mirrors}.PinImage(t.Context(), "registry.test/app:1")
	if err == nil || !strings.Contains(err.Error(), "starts with http://") || asked.Load() {
		t.Errorf("asked in plain: %t, error %v", asked.Load(), err)
	}
}

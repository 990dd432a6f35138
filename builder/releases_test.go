package builder

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

const (
	calico     = "extends: calico\nversions: {calico: v3.31.2}\n"
	calicoPath = "/projectcalico/calico/v3.31.2/manifests/calico.yaml"
	calicoNode = "quay.io/calico/node:v3.31.2"
)

func daemonSet(image string) string {
	return fmt.Sprintf("apiVersion: apps/v1\nkind: DaemonSet\nspec:\n  template:\n    spec:\n      containers:\n"+
		"      - image: %s\n        imagePullPolicy: Always\n", image)
}

func TestReleaseIsPinnedAndThenBakedByDigest(t *testing.T) {
	m := newMirror(t)
	node := imageOf(t, "amd64", []string{"base"}, []string{"node"})
	m.write(m.files+calicoPath, daemonSet(calicoNode))
	m.push("calico/node:v3.31.2", withARM(t, node))
	profile := m.profile(calico)
	lock := m.lock(profile)
	if !maps.Equal(lock.Images, map[string]string{calicoNode: digestOf(t, node)}) || bytes.Contains(lock.Marshal(), []byte("127.0.0.1")) {
		t.Errorf("pinned %v and %v", lock.Releases, lock.Images)
	}
	described, err := Describe(profile)
	if err != nil || described.Containers["calico-node"].Reference() != calicoNode || described.Versions["calico"] != "v3.31.2" {
		t.Errorf("got %+v, %v", described, err)
	}

	// A tag that has moved changes neither the lock nor the image.
	m.push("calico/node:v3.31.2", imageOf(t, "amd64", []string{"other"}))
	if again := m.lock(profile); !bytes.Equal(again.Marshal(), lock.Marshal()) {
		t.Error("locking again moved a pin")
	}
	b := m.builder()
	built, err := m.imports(b, profile)
	must(t, err)
	wantBaked(t, built, calicoNode, node)
	if got := describe(built.book, profile, lock, built.additions, "", built.imported).Containers["calico-node"]; got.Digest != digestOf(t, node) {
		t.Errorf("got %+v", got)
	}
	if text, err := built.additions.files.ReadFile(imagemeta.ManifestsDir + "/calico.yaml"); !strings.Contains(string(text), calicoNode) {
		t.Errorf("the manifest is %q, error %v", text, err)
	}

	m.write(m.files+calicoPath, daemonSet(calicoNode)+"# altered\n")
	_, err = m.imports(m.builder(), profile)
	wantError(t, err, "calico v3.31.2", "not the file that the lock pins", "restore the lock")
	m.Close()
	_, err = m.imports(b, profile)
	must(t, err) // Its cache has all of it.
}

func TestUntaggedImageGetsTheReleasesVersion(t *testing.T) {
	m := newMirror(t)
	profile := m.profile("extends: kube-router\ncomponents: [kube-vip]\nversions: {kube-router: v2.9.0, kube-vip: v1.2.1}")
	before, err := Describe(profile)
	must(t, err)
	m.write(m.files+"/cloudnativelabs/kube-router/v2.9.0/daemonset/generic-kuberouter-all-features.yaml", daemonSet("docker.io/cloudnativelabs/kube-router"))
	want := map[string]string{
		"kube-router": "docker.io/cloudnativelabs/kube-router:v2.9.0", "kube-vip": "ghcr.io/kube-vip/kube-vip:v1.2.1",
		"kube-vip-cloud-provider": before.Containers["kube-vip-cloud-provider"].Reference(),
	}
	for _, ref := range want {
		_, path, _ := strings.Cut(ref, "/")
		m.push(path, imageOf(t, "amd64", []string{path}))
	}
	lock := m.lock(profile)
	built, err := m.imports(m.builder(), profile)
	must(t, err)
	after := describe(built.book, profile, lock, built.additions, "", built.imported)
	for key, ref := range want {
		if before.Containers[key].Reference() != ref || after.Containers[key].Reference() != ref {
			t.Errorf("%s is %v, and once built %v", key, before.Containers[key], after.Containers[key])
		}
	}
	text, _ := built.additions.files.ReadFile(imagemeta.ManifestsDir + "/kube-router.yaml")
	if !strings.Contains(string(text), want["kube-router"]+"\n        imagePullPolicy: IfNotPresent") {
		t.Errorf("the manifest is:\n%s", text)
	}
}

func TestBuildSaysHowToPinWhatIsMissing(t *testing.T) {
	m := newMirror(t)
	build := func(profile *profiles.Profile) error {
		_, err := m.builder().Build(t.Context(), Request{Profile: profile, Dir: t.TempDir()})
		return err
	}
	shipped, err := profiles.Load("canal")
	must(t, err)
	wantError(t, build(shipped), "does not pin canal v3", "imgctl init NAME --profile canal", "profile.lock")
	wantError(t, build(m.profile("extends: flannel\nimages: [registry.test/app:1]")), "registry.test/app:1", "imgctl lock --profile", "p.lock")

	m.write(m.files+calicoPath, daemonSet(calicoNode))
	m.push("calico/node:v3.31.2", imageOf(t, "amd64", []string{"node"}))
	m.lock(m.profile(calico))
	must(t, CheckPins(m.profile("extends: calico")))
	wantError(t, build(m.profile("extends: calico\nversions: {calico: v3.31.3}")), "does not pin calico v3.31.3")
}

func TestLockSaysWhyAReleaseCannotBePinned(t *testing.T) {
	m := newMirror(t)
	lock := func(text string) error {
		_, err := m.builder().Lock(t.Context(), m.profile(text), false)
		return err
	}
	wantError(t, lock("extends: calico\nversions: {calico: v3.20.0}"), "versions.calico: v3.20.0 is older", "or later")
	wantError(t, CheckProfile(m.profile("extends: cilium\nversions: {cilium: v1.20.0}")), "choose from calico, canal, kube-router, kube-vip")
	must(t, CheckProfile(m.profile("extends: cilium\nversions: {calico: v3.20.0}")))
	wantError(t, lock(calico), "pin calico v3.31.2", "not found", "upstream has this version")
	m.write(m.files+calicoPath, "<html>Sign in</html>")
	wantError(t, lock(calico), "not a Kubernetes object", "--manifest-mirror")
	m.write(m.files+calicoPath, daemonSet(calicoNode))
	wantError(t, lock(calico), calicoNode, "Check its name and version")
	m.push("calico/node:v3.31.2", imageOf(t, "arm64", []string{"node"}))
	wantError(t, lock(calico), calicoNode, `it is for "linux/arm64"`)
}

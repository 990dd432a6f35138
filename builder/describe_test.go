package builder

import (
	"testing"

	"github.com/imgctl/imgctl/profiles"
)

func TestImageHoldsOnlyItsProfilesParts(t *testing.T) {
	for _, name := range profiles.Names() {
		profile, err := profiles.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		image, err := Describe(profile)
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range []string{"cilium", "flannel", profiles.KubeProxy} {
			_, compiled := image.Versions[part]
			_, baked := image.Containers[part]
			if want := profile.Bakes(part); compiled != want || baked != want {
				t.Errorf("%s: %s is compiled: %t, baked: %t, want %t", name, part, compiled, baked, want)
			}
		}
		if proxy, ok := image.Containers["kube-proxy"]; ok && proxy.Tag != image.Containers["kube-apiserver"].Tag {
			t.Errorf("%s: kubeadm would not find %s", name, proxy.Reference())
		}
	}
}

package control

import (
	"fmt"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

func TestCoreDNSFollowsTheClusterUntilSomebodyElseScalesIt(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		wantWith := func(nodes, replicas int) {
			t.Helper()
			for i := range 64 {
				if delete(s.api.objects, nodePath(fmt.Sprint("n", i))); i < nodes {
					s.api.put(nodePath(fmt.Sprint("n", i)), "{}")
				}
			}
			s.tendFor(time.Minute)
			if got := string(s.api.objects[kube.CoreDNSPath].Spec); got != fmt.Sprintf(`{"replicas":%d}`, replicas) {
				t.Errorf("with %d nodes: got %s, want %d", nodes, got, replicas)
			}
		}
		s.api.put(kube.CoreDNSPath, `{"spec":{"replicas":1}}`)
		wantWith(1, 1)
		wantWith(2, 2)
		wantWith(40, 3)
		wantWith(3, 2)
		s.api.put(kube.CoreDNSPath, `{"metadata":{"annotations":{"imgctl/replicas":"2"}},"spec":{"replicas":5}}`)
		wantWith(64, 5)
	})
}

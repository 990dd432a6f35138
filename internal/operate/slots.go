package operate

import (
	"fmt"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// isAhead reports whether a control plane runs the API server of an image that it has not booted.
func isAhead(slots nodeapi.Slots) bool {
	return slots.ControlPlane != "" && slots.ControlPlane != slots.Running.RootHash
}

// apiServer returns the version of a control plane's API server.
func apiServer(slots nodeapi.Slots) string {
	if isAhead(slots) && slots.ControlPlane == slots.Idle.RootHash {
		return slots.Idle.Kubernetes
	}
	return slots.Running.Kubernetes
}

func describeSlot(slot nodeapi.Slot) string {
	return fmt.Sprintf("%s %s (%.12s)", slot.Profile, slot.Kubernetes, slot.RootHash)
}

// maxKubeletLag is how many minor releases a kubelet may be behind an API server.
const maxKubeletLag = 3

// checkKubelets holds the versions that nodes will have to Kubernetes' skew policy. It passes over
// nodes that have not told theirs.
func checkKubelets(nodes []*member, kubelet, api func(*member) string) error {
	for _, n := range nodes {
		for _, server := range controlPlanes(nodes) {
			own, theirs := kubelet(n), api(server)
			switch lag := imagemeta.Minor(theirs) - imagemeta.Minor(own); {
			case imagemeta.Minor(own) == 0 || imagemeta.Minor(theirs) == 0:
			case lag < 0:
				return fmt.Errorf("the kubelet of %s would be %s, which is newer than the API server of %s at %s; "+
					"all control planes go up before any kubelet, and down after all, so select more nodes", n, own, server, theirs)
			case lag > maxKubeletLag:
				return fmt.Errorf("the kubelet of %s would be %s, more than %d minor releases behind the API server of %s at %s; upgrade %s first",
					n, own, maxKubeletLag, server, theirs, n)
			}
		}
	}
	return nil
}

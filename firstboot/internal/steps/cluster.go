package steps

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

// cluster decides which cluster the machine belongs to, and records that before anything acts on
// it. A control plane without peers founds; a member never founds again.
func (n *Node) cluster(context.Context) error {
	if member := n.Store.Get().Cluster; member != nil {
		n.Progress.Detail("member of " + member.Name)
		return nil
	}
	if n.Root.Exists(etcdData) {
		return sequence.Stuck(fmt.Errorf("%s holds a cluster that %s does not record; restore that file, or %s", etcdData, state.Path, startOver))
	}
	n.Progress.Detail("founding " + n.Config.Cluster)
	return n.Store.Update(func(s *state.State) {
		s.Cluster = &state.Cluster{Name: n.Config.Cluster, ID: strings.ToLower(rand.Text()), Founder: s.MachineID}
	})
}

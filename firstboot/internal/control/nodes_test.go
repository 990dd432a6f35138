package control

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func summary(nodes nodeapi.Nodes) (lines []string) {
	for _, node := range nodes.Nodes {
		lines = append(lines, fmt.Sprintf("%s joined=%t %s: %s", node.Name, node.MachineID != "", node.Kubernetes, cmp.Or(node.Unreachable, "answers")))
	}
	return lines
}

func TestNodesWithKubernetesUpAndThenDownAfterAReboot(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.member(pki.Worker, "a1", at(21))
		s.turnOff(s.member(pki.Worker, "a2", at(22)))
		s.member(pki.ControlPlane, "cp2", at(2))
		check(s.Tend(s.ctx))
		s.box(pki.ControlPlane, "cp3", at(3))
		nodes := must(s.Nodes(s.ctx))
		want := []string{"cp1 joined=true : answers", "cp2 joined=true Ready: answers", "cp3 joined=false : answers", "a1 joined=true Ready: answers", "a2 joined=true Ready: unreachable"}
		if got := summary(nodes); nodes.Stale || !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}

		check(s.node.Store.Update(func(known *state.State) { known.Record = nodes.Record }))
		s.api.down = true
		s.start(s.node)
		s.box(pki.ControlPlane, "cp2", at(2))
		delete(s.boxes, at(3))
		nodes = must(s.Nodes(s.ctx))
		want = []string{
			"cp1 joined=true : answers", "cp2 joined=true : another machine answers at 192.0.2.2, and is at [0/0] : a quorum",
			"cp3.example.com joined=false : unreachable", "a1 joined=true : answers", "a2 joined=true : unreachable",
		}
		if got := summary(nodes); !nodes.Stale || nodes.Record.Serial != 2 || !slices.Equal(got, want) {
			t.Errorf("got %q and %+v", got, nodes.Record)
		}
	})
}

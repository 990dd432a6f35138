package cli

import (
	"fmt"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// fakeLedger is the cluster's part in day two.
type fakeLedger struct {
	turn    string
	stored  map[string]nodeconfig.Settings
	current string
	// budgeted names a node whose pods cannot be evicted.
	budgeted string
	cordoned map[string]bool
	// listed, if it is set, runs after each call for the list of nodes.
	listed func()
}

func (s *fakeSite) serve(path string, body []byte) error {
	did := func(words ...string) { s.orders = append(s.orders, strings.Join(words, " ")) }
	switch path {
	case nodeapi.TurnPath:
		order := decoded[nodeapi.TurnOrder](body)
		if s.turn != "" && s.turn != order.Holder {
			return nodeapi.Errorf(nodeapi.CodeConflict, "%s has the turn", s.turn)
		}
		if s.turn = order.Holder; order.Release {
			s.turn = ""
		}
	case nodeapi.DrainPath:
		switch order := decoded[nodeapi.DrainOrder](body); {
		case !order.Undo:
			did("drain", order.Name)
			if s.cordoned[order.Name] = true; order.Name == s.budgeted {
				return nodeapi.Errorf(nodeapi.CodeConflict, "a budget holds its pods")
			}
		case s.cordoned[order.Name]:
			did("uncordon", order.Name)
			delete(s.cordoned, order.Name)
		}
	case nodeapi.MarkPath:
		order := decoded[nodeapi.MarkOrder](body)
		did("mark", order.Name, fmt.Sprint(order.To.Labels))
	case nodeapi.ImagePath:
		s.record.Image = decoded[nodeapi.ClusterImage](body)
		did("image", fmt.Sprint(s.record.Image.Replaces))
	case nodeapi.SnapshotPath:
		did("snapshot")
	}
	return nil
}

func (s *fakeSite) publish(order nodeapi.PublishOrder) (outcome nodeapi.Outcome) {
	if settings := order.Settings; settings != nil {
		revision := manifests.RevisionOf(*settings)
		if !manifests.SameSettings(s.stored[revision], *settings) {
			outcome.Actions = []string{"store"}
		}
		if !order.DryRun {
			s.stored[revision] = *settings
		}
		return outcome
	}
	if fmt.Sprint(order.Current) == s.current {
		return outcome
	}
	if !order.DryRun {
		for key, revision := range order.Current {
			if _, ok := s.stored[revision]; !ok {
				s.t.Errorf("the settings of %s were not stored", key)
			}
		}
		s.current, s.orders = fmt.Sprint(order.Current), append(s.orders, "current")
	}
	return nodeapi.Outcome{Actions: []string{"current"}}
}

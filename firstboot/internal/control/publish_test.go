package control

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/manifests"
)

func settingsOf(role nodeconfig.Role, edition string) *nodeconfig.Settings {
	return &nodeconfig.Settings{Config: nodeconfig.Config{
		Cluster: "lab", Role: role, NodeName: nodeconfig.NameFromHostname, Labels: map[string]string{"edition": edition},
		ControlPlane: nodeconfig.ControlPlaneSettings{Peers: []string{"192.0.2.1"}, NodeAccess: nodeconfig.AccessLocal},
		CNI:          nodeconfig.CNI{Provider: "cilium", KubeProxyReplacement: true},
		Network: nodeconfig.Network{
			PodCIDRs: []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}, ServiceCIDRs: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/12")},
			DNSDomain: "cluster.local",
		},
	}}
}

func (s *site) store(role nodeconfig.Role, edition string) (revision string) {
	settings := settingsOf(role, edition)
	must(s.Publish(s.ctx, nodeapi.PublishOrder{Settings: settings}))
	return manifests.RevisionOf(*settings)
}

func TestPublishKeepsTheRevisionsThatAreCurrentOrInUse(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		used, _, current := s.store(nodeconfig.Worker, "1"), s.store(nodeconfig.Worker, "2"), s.store(nodeconfig.Worker, "3")
		w := s.box(pki.Worker, "w1", at(21))
		w.request.Annotations = map[string]string{nodeapi.RevisionAnnotation: used}
		must(s.join(w))
		s.refused(errOf(s.Publish(s.ctx, nodeapi.PublishOrder{Current: map[string]string{"worker/": "unknown"}})), nodeapi.CodeConflict, "worker/")
		must(s.Publish(s.ctx, nodeapi.PublishOrder{Current: map[string]string{"worker/": current}}))
		if left := must(must(s.open()).ledger.Revisions(s.ctx)); len(left) != 2 || !slices.Contains(left, used) || !slices.Contains(left, current) {
			t.Errorf("left %q, want %s and %s", left, used, current)
		}
	})
}

func TestPublishDryRunTellsWhatTheClusterLacks(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		settings := settingsOf(nodeconfig.Worker, "1")
		for _, order := range []nodeapi.PublishOrder{{Settings: settings}, {Current: map[string]string{"worker/": manifests.RevisionOf(*settings)}}} {
			dry := order
			dry.DryRun = true
			var before nodeapi.Outcome
			writes := writesOf(s.api.during(func() { before = must(s.Publish(s.ctx, dry)) }))
			must(s.Publish(s.ctx, order))
			if after := must(s.Publish(s.ctx, dry)); len(writes) > 0 || len(before.Actions) != 1 || len(after.Actions) > 0 {
				t.Errorf("wrote %q; before %v, after %v", writes, before, after)
			}
		}
		settings.Config.Cluster = "other"
		s.refused(errOf(s.Publish(s.ctx, nodeapi.PublishOrder{Settings: settings})), nodeapi.CodeInvalid)
	})
}

func TestCatchUpGivesOnlySettingsOfTheCallersRole(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		must(s.Publish(s.ctx, nodeapi.PublishOrder{Current: map[string]string{
			"worker/": s.store(nodeconfig.Worker, "1"), "node/cp2": s.store(nodeconfig.ControlPlane, "1"),
		}}))
		for _, tc := range []struct {
			role pki.Role
			key  string
			want bool
		}{{pki.Worker, "worker/", true}, {pki.ControlPlane, "node/cp2", true}, {pki.Worker, "node/cp2", false}, {pki.Worker, "worker/gpu", false}} {
			news := must(s.CatchUp(s.ctx, s.box(tc.role, "new", at(21)).Caller, nodeapi.CatchUpRequest{Key: tc.key}))
			if (news.Settings != nil) != tc.want {
				t.Errorf("a %s that asks for %s got %+v", tc.role, tc.key, news.Settings)
			}
		}
	})
}

func TestCatchUpOffersOnlyAnImageThatThisNodeRuns(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		must(s.SetImage(s.ctx, nodeapi.ClusterImage{Slot: nodeapi.Slot{RootHash: "new"}}))
		for running, want := range map[string]string{"old": "", "new": "new"} {
			s.node.RootHash = running
			if got := must(s.CatchUp(s.ctx, s.founder.Caller, nodeapi.CatchUpRequest{})).Image.RootHash; got != want {
				t.Errorf("running %s, it offers %q", running, got)
			}
		}
	})
}

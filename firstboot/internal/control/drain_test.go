package control

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const replicatedPod = `{"metadata": {"namespace": "default", "ownerReferences": [{"kind": "ReplicaSet", "controller": true}]}}`

func (s *site) nodeObject(name string) kube.Node {
	return must(kube.Get[kube.Node](s.ctx, must(s.node.API()), nodePath(name)))
}

func TestDrainRespectsBudgetsAndLeavesBarePods(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.kubelet("w1", at(21))
		s.kubelet("w2", at(22))
		s.api.put(podsPath+"db", replicatedPod)
		s.api.put(podsPath+"bare", `{"metadata": {"namespace": "default"}}`)
		order := nodeapi.DrainOrder{Name: "w1", Limit: time.Minute}
		s.api.before = failing("/db/eviction", http.StatusTooManyRequests)
		s.refused(errOf(s.Drain(s.ctx, order)), nodeapi.CodeConflict, "default/db", "--drain-timeout")

		start := time.Now()
		s.api.before = func(call string) int {
			if time.Since(start) < order.Limit/2 {
				return failing("/db/eviction", http.StatusTooManyRequests)(call)
			}
			return 0
		}
		outcome := must(s.Drain(s.ctx, order))
		if s.api.has(podsPath+"db") || !s.api.has(podsPath+"bare") || !strings.Contains(fmt.Sprint(outcome.Warnings), "default/bare") || !s.nodeObject("w1").Spec.Unschedulable {
			t.Errorf("got %+v, and left %v", outcome, s.api.objects)
		}
		must(s.Drain(s.ctx, nodeapi.DrainOrder{Name: "w1", Undo: true}))
		if node := s.nodeObject("w1"); node.Spec.Unschedulable || len(node.Metadata.Annotations) > 0 {
			t.Errorf("after the undo: %+v", node)
		}
	})
}

func TestDrainLeavesTheOnlyNodeThatTakesPods(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.kubelet("w1", at(21))
		s.api.put(nodePath("w2"), `{"spec": {"unschedulable": true}}`)
		s.api.put(nodePath("cp1"), `{"spec": {"taints": [{"key": "`+kube.ControlPlaneLabel+`", "effect": "NoSchedule"}]}}`)
		s.api.put(podsPath+"db", replicatedPod)
		var outcome nodeapi.Outcome
		calls := s.api.during(func() { outcome = must(s.Drain(s.ctx, nodeapi.DrainOrder{Name: "w1", Limit: time.Minute})) })
		if len(writesOf(calls)) > 0 || len(outcome.Warnings) != 1 {
			t.Errorf("got %+v after %q", outcome, calls)
		}
	})
}

func TestDrainCountsOnATaintedNodeOnlyForPodsOfItsKind(t *testing.T) {
	const gpu = `{"key": "gpu", "effect": "NoSchedule"}`
	for _, c := range []struct {
		own, other string
		drained    bool
	}{{"", gpu, false}, {gpu, gpu, true}, {gpu, "", true}, {"", `{"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}`, true}} {
		inSite(t, func(t *testing.T, s *site) {
			s.api.put(nodePath("cp1"), `{"spec": {"unschedulable": true}}`)
			s.api.put(nodePath("w1"), `{"spec": {"taints": [`+c.own+`]}}`)
			s.api.put(nodePath("w2"), `{"spec": {"taints": [`+c.other+`]}}`)
			must(s.Drain(s.ctx, nodeapi.DrainOrder{Name: "w1", Limit: time.Minute}))
			if s.nodeObject("w1").Spec.Unschedulable != c.drained {
				t.Errorf("%+v: got the opposite", c)
			}
		})
	}
}

func TestAdministratorsCordonOutlastsADrain(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.api.put(nodePath("w1"), `{"spec": {"unschedulable": true}}`)
		s.kubelet("w2", at(22))
		must(s.Drain(s.ctx, nodeapi.DrainOrder{Name: "w1"}))
		must(s.Drain(s.ctx, nodeapi.DrainOrder{Name: "w1", Undo: true}))
		if !s.nodeObject("w1").Spec.Unschedulable {
			t.Error("the cordon is gone")
		}
	})
}

func TestMarkChangesOnlyWhatTheClusterFileNamed(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		from := nodeapi.Marks{Labels: map[string]string{"gone": "1", "tier": "old"}, Taints: []nodeconfig.Taint{{Key: "gone", Effect: "NoSchedule"}}}
		to := nodeapi.Marks{Labels: map[string]string{"tier": "new"}, Taints: []nodeconfig.Taint{{Key: "new", Effect: "NoSchedule"}}}
		w := s.box(pki.Worker, "w1", at(21))
		w.request.Labels = from.Labels
		must(s.join(w))
		s.api.put(nodePath("w1"), `{"metadata": {"labels": {"gone": "1", "tier": "old", "theirs": "1"}},
			"spec": {"unschedulable": true, "taints": [{"key": "gone", "effect": "NoSchedule"}, {"key": "theirs", "effect": "NoExecute"}]}}`)
		for range 2 {
			must(s.Mark(s.ctx, nodeapi.MarkOrder{Name: "w1", From: from, To: to}))
			check(s.Tend(s.ctx))
			node := s.nodeObject("w1")
			got := fmt.Sprint(node.Metadata.Labels, node.Spec.Unschedulable)
			for _, taint := range node.Spec.Taints {
				got += " " + taint.Key
			}
			if got != "map[theirs:1 tier:new] true theirs new" {
				t.Errorf("got %s", got)
			}
		}
	})
}

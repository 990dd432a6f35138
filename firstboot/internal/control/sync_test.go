package control

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func TestSyncReadsTwoObjectsFromTheCache(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		w := s.member(pki.Worker, "w1", at(21))
		must(s.sync(w))
		calls := s.api.during(func() { must(s.sync(w)) })
		if len(calls) != 2 || slices.ContainsFunc(calls, func(call string) bool { return !strings.HasSuffix(call, "?resourceVersion=0") }) {
			t.Errorf("got %v", calls)
		}
	})
}

func TestSyncSaysUnknownOnlyWhenItIsSure(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		must(s.sync(s.founder))
		s.api.cache = maps.Clone(s.api.objects)
		must(s.sync(s.member(pki.Worker, "w1", at(21))))

		stranger := s.box(pki.Worker, "w1", at(22))
		s.refused(errOf(s.sync(stranger)), nodeapi.CodeUnknownMachine)
		for _, object := range []string{"/node.w1", "/removed.", "/record"} {
			s.api.before = failing(object, http.StatusInternalServerError)
			s.refused(errOf(s.sync(stranger)), nodeapi.CodeNotReady)
		}
		s.api.before = nil
		s.refused(errOf(s.Sync(s.ctx, stranger.Caller, nodeapi.SyncRequest{Name: "w1", ClusterID: "c2"})), nodeapi.CodeConflict, "c2")
		s.refused(errOf(s.Sync(s.ctx, stranger.Caller, nodeapi.SyncRequest{Name: "../x", ClusterID: "c1"})), nodeapi.CodeInvalid)
	})
}

func TestAPIServerThatHasLostEtcdGivesNoOldNews(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		w := s.member(pki.Worker, "w1", at(21))
		must(s.sync(w))
		s.api.before = func(call string) int {
			if strings.HasSuffix(call, "resourceVersion=0") {
				return 0
			}
			return http.StatusGatewayTimeout
		}
		s.refused(errOf(s.sync(s.founder)), nodeapi.CodeNotReady)
		time.Sleep(cacheTrust)
		s.refused(errOf(s.sync(w)), nodeapi.CodeNotReady)
	})
}

func pairOf(ca pki.CA, role pki.Role, generation int) *nodeapi.KeyPair {
	credential := must(ca.Issue(role, generation))
	return &nodeapi.KeyPair{Certificate: credential.CertPEM(), Key: credential.KeyPEM()}
}

func (s *site) rotation(generation int) nodeapi.CredentialsOrder {
	return nodeapi.CredentialsOrder{ControlPlane: pairOf(s.ca, pki.ControlPlane, generation), Worker: pairOf(s.ca, pki.Worker, generation)}
}

func operator(generation int) nodeapi.Caller {
	return nodeapi.Caller{Identity: pki.Identity{Cluster: "lab", Role: pki.Operator, Generation: generation}}
}

func TestMembersOutliveARevocation(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		w := s.member(pki.Worker, "w1", at(21))
		order := s.rotation(2)
		order.Oldest, order.DryRun = 2, true
		if writes := writesOf(s.api.during(func() { must(s.SetCredentials(s.ctx, operator(2), order)) })); len(writes) > 0 {
			t.Errorf("a dry run wrote %v", writes)
		}
		must(s.SetCredentials(s.ctx, operator(2), s.rotation(2)))
		outcome := must(s.SetCredentials(s.ctx, operator(2), nodeapi.CredentialsOrder{Oldest: 2}))
		if !strings.HasSuffix(strings.Join(outcome.Actions, "\n"), "generation 2: cp1, w1") {
			t.Errorf("got %+v", outcome)
		}
		for _, b := range []*box{w, s.founder} {
			news := must(s.sync(b))
			got := must(pki.LoadCredential(s.ca.CertPEM(), news.Credential.Certificate, news.Credential.Key)).Identity()
			if got.Role != b.Role || got.Generation != 2 || news.Record.Oldest != 2 || news.Record.Generation != 2 {
				t.Errorf("a %s got %s and %+v", b.Role, got, news.Record)
			}
		}
		stranger := s.box(pki.Worker, "w2", at(22))
		s.refused(errOf(s.join(stranger)), nodeapi.CodeRevoked)
		s.refused(errOf(s.sync(stranger)), nodeapi.CodeUnknownMachine)
		w.Role = pki.ControlPlane
		s.refused(errOf(s.sync(w)), nodeapi.CodeForbidden, "is a worker")
		w.Role, w.Generation = pki.Worker, 2
		if must(s.sync(w)).Credential != nil {
			t.Error("a node that is up to date got a credential")
		}
		must(s.SetCredentials(s.ctx, operator(2), nodeapi.CredentialsOrder{Oldest: 1}))
		if s.record().Oldest != 2 {
			t.Error("the revocation was undone")
		}
	})
}

func TestCredentialsAreChecked(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.refused(errOf(s.SetCredentials(s.ctx, operator(2), nodeapi.CredentialsOrder{Oldest: 2})), nodeapi.CodeConflict, "secrets rotate")
		must(s.SetCredentials(s.ctx, operator(2), s.rotation(2)))
		type order = nodeapi.CredentialsOrder
		for words, tc := range map[string]struct {
			change func(*order)
			code   nodeapi.Code
		}{
			"not signed by this CA":   {func(o *order) { o.Worker = pairOf(must(pki.NewCA("lab")), pki.Worker, 3) }, nodeapi.CodeInvalid},
			"that of a control-plane": {func(o *order) { o.Worker = o.ControlPlane }, nodeapi.CodeInvalid},
			"does not belong":         {func(o *order) { o.Worker.Key = o.ControlPlane.Key }, nodeapi.CodeInvalid},
			"generations 3 and 4":     {func(o *order) { o.Worker = pairOf(s.ca, pki.Worker, 4) }, nodeapi.CodeInvalid},
			"both roles":              {func(o *order) { o.Worker = nil }, nodeapi.CodeInvalid},
			"newer than 1":            {func(o *order) { *o = s.rotation(1) }, nodeapi.CodeConflict},
			"generation 4 or later":   {func(o *order) { o.Oldest = 4 }, nodeapi.CodeConflict},
			"gives the order":         {func(o *order) { o.Oldest = 3 }, nodeapi.CodeConflict},
		} {
			o := s.rotation(3)
			tc.change(&o)
			if writes := writesOf(s.api.during(func() { s.refused(errOf(s.SetCredentials(s.ctx, operator(2), o)), tc.code, words) })); len(writes) > 0 {
				t.Errorf("%s: wrote %v", words, writes)
			}
		}
	})
}

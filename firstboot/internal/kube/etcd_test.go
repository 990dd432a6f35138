package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyALoneEtcdMemberMoves(t *testing.T) {
	const old = `{"ID": "7", "peerURLs": ["https://192.0.2.21:2380"]}`
	for name, tc := range map[string]struct{ members, update, problem string }{
		"lone":        {members: old, update: `{"ID":"7","peerURLs":["https://192.0.2.99:2380"]}`},
		"moved":       {members: strings.Replace(old, ".21", ".99", 1)},
		"two members": {members: old + "," + old, problem: "etcd has 2 members"},
	} {
		var update []byte
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v3/cluster/member/update" {
				update, _ = io.ReadAll(r.Body)
			}
			_, _ = io.WriteString(w, `{"members": [`+tc.members+`]}`)
		}))
		err := MoveEtcdMember(t.Context(), NewClient(server.Listener.Addr().String(), server.Client().Transport), "https://192.0.2.99:2380")
		server.Close()
		if string(update) != tc.update || (err == nil) != (tc.problem == "") || err != nil && !strings.Contains(err.Error(), tc.problem) {
			t.Errorf("%s: sent %q and got %v", name, update, err)
		}
	}
}

package etcd

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// gateway is a transport that answers by host and path. An empty answer is a refused connection.
type gateway func(host, path, request string) (status int, answer string)

func (g gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	var request []byte
	if r.Body != nil {
		request, _ = io.ReadAll(r.Body)
	}
	status, answer := g(r.URL.Hostname(), r.URL.Path, string(request))
	if answer == "" {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(answer))}, nil
}

func answering(status int, answer string) *Client {
	return NewClient(at(1), gateway(func(string, string, string) (int, string) { return status, answer }))
}

func TestStatus(t *testing.T) {
	const header = `{"header": {"member_id": "18446744073709551615"}`
	for answer, want := range map[string]nodeapi.EtcdState{
		header + `, "leader": "18446744073709551615"}`: nodeapi.EtcdLeader,
		header + `, "leader": "7"}`:                    nodeapi.EtcdVoter,
		header + `, "leader": "7", "isLearner": true}`: nodeapi.EtcdLearner,
		header + `}`: nodeapi.EtcdNoQuorum,
		"":           nodeapi.EtcdDown,
	} {
		if got := answering(http.StatusOK, answer).Status(t.Context()); got.State != want || answer != "" && got.MemberID != "ffffffffffffffff" {
			t.Errorf("%s: got %+v", answer, got)
		}
	}
}

func TestOnlyAMemberWithNoSignOfLifeIsInactive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		metrics := "etcd_network_active_peers{Local=\"1\",Remote=\"3\"} 1\netcd_network_active_peers{Local=\"1\",Remote=\"4\"} 0\n"
		refused, peerPort := false, `{"etcdserver": "3.6.17"}`
		client := NewClient(at(1), gateway(func(host, path, _ string) (int, string) {
			switch {
			case path == "/metrics":
				return http.StatusOK, metrics
			case path == "/version":
				return http.StatusOK, peerPort
			case host == at(1).String():
				return http.StatusOK, `{"header": {"member_id": "1"}}`
			case host == at(2).String() && !refused:
				refused = true
			case host == at(2).String(), host == at(5).String():
				return http.StatusOK, `{"header": {"member_id": "2"}, "leader": "1"}`
			}
			return 0, ""
		}))
		members := newFake("voter voter voter voter voter").members
		if got := client.Probe(t.Context(), members); !slices.Equal(got, []Health{Ailing, Healthy, Ailing, Inactive, Unseen}) {
			t.Errorf("got %v", got)
		}
		peerPort = ""
		if got := client.Probe(t.Context(), members[2:3]); got[0] != Inactive {
			t.Errorf("with a link that etcd counts although the peer port is closed, got %v", got)
		}
		metrics = ""
		if got := client.Probe(t.Context(), members[3:]); !slices.Equal(got, []Health{Ailing, Ailing}) {
			t.Errorf("without etcd's own view, got %v", got)
		}
	})
}

func TestASnapshotMustEndWithItsChecksum(t *testing.T) {
	sum := sha256.Sum256([]byte("onetwo"))
	chunk := func(blob string) string {
		return `{"result": {"blob": "` + base64.StdEncoding.EncodeToString([]byte(blob)) + `"}}` + "\n"
	}
	for stream, problem := range map[string]string{
		chunk("one") + chunk("two") + chunk(string(sum[:])): "",
		chunk("one") + chunk("2") + chunk(string(sum[:])):   "checksum",
		chunk("one") + chunk("two"):                         "checksum",
		chunk("one") + `{"result": {"bl`:                    "unexpected EOF",
		chunk("one") + `{"error": {"message": "stopped"}}`:  "stopped",
		"\n": "checksum",
	} {
		var file bytes.Buffer
		err := answering(http.StatusOK, stream).Snapshot(t.Context(), &file)
		if (err == nil) != (problem == "") || !strings.Contains(refusal(err), problem) || err == nil && file.String() != "onetwo"+string(sum[:]) {
			t.Errorf("%s: wrote %q and got %v", stream, file.String(), err)
		}
	}
}

func TestOnlyALoneMemberMoves(t *testing.T) {
	const old = `{"ID": "7", "peerURLs": ["https://192.0.2.21:2380"]}`
	for name, tc := range map[string]struct{ members, update, problem string }{
		"lone":        {members: old, update: `{"ID":"7","peerURLs":["https://192.0.2.99:2380"]}`},
		"moved":       {members: strings.Replace(old, ".21", ".99", 1)},
		"two members": {members: old + "," + old, problem: "etcd has 2 members"},
	} {
		var update string
		err := NewClient(at(99), gateway(func(_, path, request string) (int, string) {
			if path == "/v3/cluster/member/update" {
				update = request
			}
			return http.StatusOK, `{"members": [` + tc.members + `]}`
		})).Move(t.Context(), PeerURL(at(99)))
		if update != tc.update || (err == nil) != (tc.problem == "") || !strings.Contains(refusal(err), tc.problem) {
			t.Errorf("%s: sent %q and got %v", name, update, err)
		}
	}
}

func TestFailuresKeepTheirMeaning(t *testing.T) {
	const behind = `{"code": 9, "message": "etcdserver: can only promote a learner member which is in sync with leader"}`
	if err := answering(http.StatusBadRequest, behind).Promote(t.Context(), 7); !errors.Is(err, ErrLearnerBehind) {
		t.Errorf("a learner that is behind: %v", err)
	}
	if err := answering(http.StatusNotFound, "404 page not found").Move(t.Context(), ""); !errors.Is(err, ErrGatewayOff) {
		t.Errorf("no gateway: %v", err)
	}
	if err := answering(http.StatusNotFound, `{"message": "member not found"}`).RemoveMember(t.Context(), 7); refusal(err) != "member not found" {
		t.Errorf("no member: %v", err)
	}
}

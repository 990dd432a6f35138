package nodeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/imgctl/imgctl/internal/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var lab = must(pki.NewCA("lab"))

// node serves any handler with a role's credential of generation 1, and returns the operator's client.
func node(t *testing.T, role pki.Role, handler http.HandlerFunc, options ...Option) *Client {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = must(lab.Issue(role, 1)).ServerTLS(), log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return NewClient(server.Listener.Addr().String(), must(lab.Issue(pki.Operator, 1)), options...)
}

func answering[T any](status int, body T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
}

func TestFailuresReadDifferently(t *testing.T) {
	refusing := func(code Code) *Client { return node(t, pki.Worker, answering(400, Error{Code: code, Message: "why"})) }
	stranger := node(t, pki.Worker, nil)
	stranger.credential = must(must(pki.NewCA("lab")).Issue(pki.Operator, 1))
	for _, c := range []struct {
		client *Client
		is     error
		code   Code
		text   string
	}{
		{stranger, ErrCredentialRefused, "", "same secrets folder"},
		{refusing(CodeForbidden), ErrCredentialRefused, CodeForbidden, "credential refused: why"},
		{refusing(CodeRevoked), ErrCredentialRefused, CodeRevoked, "credential refused: why"},
		{node(t, pki.Worker, nil, NotBefore(2)), ErrCredentialRefused, "", "generation 1"},
		{node(t, pki.Worker, nil, OnlyControlPlanes()), ErrCredentialRefused, "", "it is worker"},
		{node(t, pki.Worker, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), ErrUnreachable, "", "check the address"},
		{refusing(CodeClock), nil, CodeClock, "clock wrong: why"},
		{refusing(CodeBusy), nil, CodeBusy, "why"},
		{node(t, pki.Worker, answering(502, "<html>")), nil, CodeInternal, "HTTP 502"},
		{node(t, pki.Worker, answering(200, Status{Name: strings.Repeat("a", maxAnswer)})), nil, "", "longer than"},
	} {
		_, err := c.client.Status(t.Context())
		if err == nil || CodeOf(err) != c.code || !strings.Contains(err.Error(), c.text) || !strings.Contains(err.Error(), c.client.addr()) {
			t.Errorf("got %v, want %q and the code %q", err, c.text, c.code)
		}
		for _, class := range []error{ErrCredentialRefused, ErrUnreachable} {
			if errors.Is(err, class) != errors.Is(c.is, class) {
				t.Errorf("%v: is it %v? Want %v", err, class, c.is)
			}
		}
	}
}

func TestSilentNodeEndsWithTheContext(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		conn := must(listener.Accept())
		cancel()
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}()
	if _, err := NewClient(listener.Addr().String(), must(lab.Issue(pki.Operator, 1))).Status(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestKeysAreNeverSentToAWorker(t *testing.T) {
	client := node(t, pki.Worker, func(http.ResponseWriter, *http.Request) { t.Error("the worker got the call") })
	if _, err := client.SetCredentials(t.Context(), CredentialsOrder{ControlPlane: &KeyPair{}}); !errors.Is(err, pki.ErrWrongRole) {
		t.Errorf("got %v", err)
	}
}

func TestCallThatWasTurnedAwayIsRepeated(t *testing.T) {
	var calls atomic.Int32
	client := node(t, pki.Worker, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			w.Header().Set("Retry-After", "1")
			answering(429, Error{Code: CodeBusy, Message: "busy"})(w, r)
			return
		}
		answering(200, Status{Name: "w1"})(w, r)
	})
	if status, err := client.Status(t.Context()); err != nil || status.Name != "w1" {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestAskTrustsOnlyWhatIsProved(t *testing.T) {
	key := must(pki.NewMachineKey())
	good := must(Sign(key, PeerPath, Answer{Nonce: "n", Role: "control-plane"}))
	answer, id, err := node(t, pki.Worker, answering(200, good)).Ask(t.Context(), Question{Nonce: "n"})
	if err != nil || id != key.ID() || answer.Role != "worker" {
		t.Errorf("got %+v from %q, %v", answer, id, err)
	}
	for name, bad := range map[string]Signed{
		"an earlier answer": must(Sign(key, PeerPath, Answer{Nonce: "m"})),
		"another purpose":   must(Sign(key, JoinPath, Answer{Nonce: "n"})),
		"a changed body":    {Body: []byte(`{"nonce":"n"}`), Key: good.Key, Signature: good.Signature},
	} {
		if _, id, err := node(t, pki.ControlPlane, answering(200, bad)).Ask(t.Context(), Question{Nonce: "n"}); err == nil || id != "" {
			t.Errorf("%s passed", name)
		}
	}
}

func TestNodesTextCannotSteerATerminal(t *testing.T) {
	const text, want = "a\x1b[2J\n\u009b\u202e\x7f \\n \"é😀<", `a[2J  \n "é😀<`
	status, err := node(t, pki.Worker, answering(200, Status{Step: Step{Detail: text}})).Status(t.Context())
	if err != nil || status.Step.Detail != want {
		t.Errorf("got %q, %v", status.Step.Detail, err)
	}
	_, err = node(t, pki.Worker, answering(500, Error{Message: text})).Status(t.Context())
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Message != want {
		t.Errorf("got %q", err)
	}
	var logs bytes.Buffer
	err = node(t, pki.Worker, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a\x1b[2J\tb\rc\nd") }).Logs(t.Context(), LogsRequest{}, &logs)
	if err != nil || logs.String() != "a[2J\tbc\nd\n" {
		t.Errorf("got %q, %v", &logs, err)
	}
}

func TestThousandNodesFitInAnAnswer(t *testing.T) {
	var all Nodes
	for i := range 1000 {
		all.Nodes = append(all.Nodes, Node{Name: fmt.Sprint(i), Status: &Status{LastError: strings.Repeat("e", 3000)}})
	}
	if got, err := node(t, pki.ControlPlane, answering(200, all)).Nodes(t.Context()); err != nil || len(got.Nodes) != 1000 {
		t.Errorf("got %d nodes, %v", len(got.Nodes), err)
	}
}

package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

type failingJoin struct {
	Control
	err error
}

func (f failingJoin) Join(context.Context, nodeapi.Caller, nodeapi.JoinRequest) (nodeapi.Admission, error) {
	return nodeapi.Admission{}, f.err
}

func TestErrorsKeepTheirCodeAndLoseTheirSecrets(t *testing.T) {
	const text = "dial https://user:hunter2@proxy"
	failures := map[nodeapi.Code]error{nodeapi.CodeInternal: errors.New(text), "from-a-later-release": nodeapi.Errorf("from-a-later-release", text)}
	for code := range httpStatus {
		failures[code] = nodeapi.Errorf(code, text)
	}
	for code, failure := range failures {
		n := newNode(t, pki.ControlPlane)
		n.server.Control = failingJoin{n, failure}
		_, err := n.start(t).client(pki.Worker, 2).Join(t.Context(), nodeapi.JoinRequest{})
		if nodeapi.CodeOf(err) != code || !strings.HasSuffix(err.Error(), "dial https:<redacted>proxy") {
			t.Errorf("%s: got %v", code, err)
		}
	}
}

func TestBadRequests(t *testing.T) {
	n := newNode(t, pki.ControlPlane).start(t)
	for _, tc := range []struct{ method, path, body, want string }{
		{"POST", nodeapi.AdminCertificatePath, "{", `"invalid"`},
		{"POST", nodeapi.AdminCertificatePath, `{"csr": "text"}`, "not PEM"},
		{"POST", nodeapi.AdminCertificatePath, `{"csr": "` + strings.Repeat("a", maxRequest-20) + `"}`, "not PEM"},
		{"POST", nodeapi.AdminCertificatePath, `{"csr": "` + strings.Repeat("a", maxRequest) + `"}`, "too large"},
		{"POST", nodeapi.BootstrapPath, "", `"invalid"`},
		{"GET", nodeapi.BootstrapPath, "{}", `"not-found"`},
		{"POST", "/v1/later", "{}", `"not-found"`},
		{"GET", "/" + strings.Repeat("a", 3*maxHeader), "", "Too Large"},
	} {
		if answer := exchange(n.dial(pki.Operator), tc.method, tc.path, tc.body); !strings.HasPrefix(answer, "HTTP/1.1 4") || !strings.Contains(answer, tc.want) {
			t.Errorf("got %s, want %s", answer, tc.want)
		}
	}
}

func TestFollowedLogArrivesAtOnceAndEndsWithItsCredential(t *testing.T) {
	n, seen := newNode(t, pki.Worker), make(chan struct{})
	n.stream = func(ctx context.Context, w io.Writer) error {
		if _, limited := ctx.Deadline(); limited {
			t.Error("a followed log has a deadline")
		}
		must(io.WriteString(w, "first\n"))
		<-seen
		n.oldest.Store(3)
		_, err := io.WriteString(w, "second\n")
		return err
	}
	client := n.start(t).client(pki.Operator, 2)
	r, w := io.Pipe()
	go func() { _ = w.CloseWithError(client.Logs(t.Context(), nodeapi.LogsRequest{Follow: true}, w)) }()
	lines := bufio.NewReader(r)
	first := must(lines.ReadString('\n'))
	close(seen)
	if rest, err := io.ReadAll(lines); first != "first\n" || len(rest) > 0 || err == nil || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("got %q, %q, %v", first, rest, err)
	}
}

func TestCallEndsWhenItsCallerLeaves(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	n, ended := newNode(t, pki.Worker), make(chan struct{})
	n.stream = func(ctx context.Context, _ io.Writer) error {
		leave()
		<-ctx.Done()
		close(ended)
		return nil
	}
	if err := n.start(t).client(pki.Operator, 2).Logs(ctx, nodeapi.LogsRequest{Follow: true}, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-ended
}

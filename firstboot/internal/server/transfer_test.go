package server

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func endless(w io.Writer) error {
	for chunk := make([]byte, 64<<10); ; {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
}

func TestUploadsOutgrowEveryLimit(t *testing.T) {
	n := newNode(t, pki.ControlPlane).start(t)
	if right, err := did("stage 16777217")(n.client(pki.Operator, 2).Stage(t.Context(), zeros(nodeapi.MaxSettings+1))); !right || err != nil {
		t.Errorf("right %t, %v", right, err)
	}
	if err := n.client(pki.Worker, 2).RunningImage(t.Context(), zeros(1<<20), holds("image for 1048576")); err != nil {
		t.Error(err)
	}
}

func TestRefusalReachesAnUploaderBeforeItSends(t *testing.T) {
	n := newNode(t, pki.ControlPlane)
	n.act = func(context.Context) error { return nodeapi.Errorf(nodeapi.CodeConflict, "a change is under way") }
	n.start(t).oldest.Store(2)
	for want, client := range map[nodeapi.Code]*nodeapi.Client{
		nodeapi.CodeConflict: n.client(pki.Operator, 2), nodeapi.CodeRevoked: n.client(pki.Operator, 1), nodeapi.CodeForbidden: n.client(pki.Worker, 2),
	} {
		if _, err := client.Stage(t.Context(), endless); nodeapi.CodeOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// picky gives up on an image after its start.
type picky struct{ *node }

func (picky) Stage(_ context.Context, delta io.Reader) (nodeapi.Outcome, error) {
	_, _ = io.CopyN(io.Discard, delta, 1<<20)
	return nodeapi.Outcome{}, nodeapi.Errorf(nodeapi.CodeInvalid, "it does not fit")
}

func TestRefusalReachesAnUploaderThatIsSending(t *testing.T) {
	n := newNode(t, pki.Worker)
	n.server.Node = picky{n}
	client := n.start(t).client(pki.Operator, 2)
	for range 20 {
		if _, err := client.Stage(t.Context(), endless); nodeapi.CodeOf(err) != nodeapi.CodeInvalid {
			t.Errorf("got %v", err)
		}
	}
}

// watchful tells how an upload ended.
type watchful struct {
	*node
	ended chan error
}

func (w watchful) Stage(ctx context.Context, delta io.Reader) (nodeapi.Outcome, error) {
	outcome, err := w.node.Stage(ctx, delta)
	w.ended <- err
	return outcome, err
}

func TestFailingWriterFailsTheUploadOnBothSides(t *testing.T) {
	n, ended, broken := newNode(t, pki.Worker), make(chan error, 1), errors.New("the file is damaged")
	n.server.Node = watchful{n, ended}
	_, err := n.start(t).client(pki.Operator, 2).Stage(t.Context(), func(w io.Writer) error { return errors.Join(zeros(1<<20)(w), broken) })
	if !errors.Is(err, broken) || errors.Is(err, nodeapi.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
	if <-ended == nil {
		t.Error("the node took half an upload for the whole")
	}
}

func TestDownloadThatFailsHalfwayIsAnError(t *testing.T) {
	n := newNode(t, pki.ControlPlane)
	n.stream = func(context.Context, io.Writer) error { return errors.New("the disk failed") }
	err := n.start(t).client(pki.Operator, 2).Backup(t.Context(), nodeapi.BackupRequest{Saved: "s"}, holds("backup s"))
	if err == nil || !strings.Contains(err.Error(), "the disk failed") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheOperatorsSettingsMayBeLong(t *testing.T) {
	n := newNode(t, pki.ControlPlane).start(t)
	for _, tc := range []struct {
		role pki.Role
		path string
		size int
		want string
	}{
		{pki.Operator, nodeapi.ChangePath, 1 << 20, "200 OK"},
		{pki.Operator, nodeapi.PublishPath, 1 << 20, "200 OK"},
		{pki.Operator, nodeapi.ChangePath, nodeapi.MaxSettings, "too large"},
		{pki.Operator, nodeapi.MarkPath, maxRequest, "too large"},
		{pki.Worker, nodeapi.CatchUpPath, maxRequest, "too large"},
		{pki.Worker, nodeapi.ChangePath, maxRequest, `"forbidden"`},
		{pki.Worker, nodeapi.StagePath, maxRequest, `"forbidden"`},
	} {
		answer := exchange(n.dial(tc.role), "POST", tc.path, `{"later": "`+strings.Repeat("a", tc.size)+`"}`)
		if reached := n.calls.Swap(0) > 0; !strings.Contains(answer, tc.want) || reached != (tc.want == "200 OK") {
			t.Errorf("%s, %s, %d bytes: reached %t, got %s", tc.role, tc.path, tc.size, reached, answer)
		}
	}
}

func TestWorkerIsRefusedWithoutItsLongBodyBeingRead(t *testing.T) {
	conn := newNode(t, pki.ControlPlane).start(t).dial(pki.Worker)
	defer func() { _ = conn.Close() }()
	must(io.WriteString(conn, "POST "+nodeapi.PublishPath+" HTTP/1.1\r\nHost: node\r\nContent-Length: 8000000\r\n\r\n"+strings.Repeat("a", maxRequest+1)))
	must(0, conn.SetReadDeadline(time.Now().Add(readTimeout/2)))
	if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), `"forbidden"`) {
		t.Errorf("got %q", answer)
	}
}

package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	binaryType = "application/octet-stream"
	// stallTimeout is how long an upload may pause.
	stallTimeout = 5 * time.Minute
	// lingerTimeout is how long an uploader has to notice an early answer.
	lingerTimeout = 5 * time.Second
)

// bodyLimits holds the calls whose request may be longer than maxRequest. One of zero is read as it comes.
var bodyLimits = map[string]int64{
	nodeapi.ChangePath: nodeapi.MaxSettings, nodeapi.PublishPath: nodeapi.MaxSettings,
	nodeapi.StagePath: 0, nodeapi.RestorePath: 0, nodeapi.RunningImagePath: 0,
}

// upload reads a request's body for as long as that keeps coming.
type upload struct {
	call  *call
	ended bool
}

func (u *upload) Read(p []byte) (int, error) {
	// A deadline that outlasts the body would end the call.
	if u.ended {
		return 0, io.EOF
	}
	control := http.NewResponseController(u.call.w)
	_ = control.SetReadDeadline(time.Now().Add(stallTimeout)) // The read fails too.
	n, err := u.call.request.Body.Read(p)
	u.call.uploading = err == nil
	if u.ended = errors.Is(err, io.EOF); u.ended {
		_ = control.SetReadDeadline(time.Time{})
	}
	return n, err
}

// linger drops the rest of an upload until its sender hangs up. The answer would else be lost in a reset.
func (c *call) linger() {
	control := http.NewResponseController(c.w)
	if c.uploading && errors.Join(control.EnableFullDuplex(), control.Flush(), control.SetReadDeadline(time.Now().Add(lingerTimeout))) == nil {
		_, _ = io.Copy(io.Discard, c.request.Body)
	}
}

func (s Server) receive(method func(Node, context.Context, io.Reader) (nodeapi.Outcome, error)) func(context.Context, *call) error {
	return func(ctx context.Context, c *call) error {
		return s.obey(c, false, func() (nodeapi.Outcome, error) { return method(s.Node, ctx, &upload{call: c}) })
	}
}

func (s Server) inventory(ctx context.Context, c *call) error {
	return s.Node.Inventory(ctx, stream{s, c, binaryType})
}

func (s Server) sendImage(ctx context.Context, c *call) error {
	return s.Node.SendImage(ctx, &upload{call: c}, stream{s, c, binaryType})
}

func (s Server) backup(ctx context.Context, c *call, request nodeapi.BackupRequest) error {
	s.Log.Printf("the operator at %s (generation %d) takes a backup", c.caller.Source, c.caller.Generation)
	return s.Control.Backup(ctx, request, stream{s, c, "application/x-tar"})
}

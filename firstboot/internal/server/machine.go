package server

import (
	"context"
	"net/http"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

func (s Server) status(ctx context.Context, c *call) error { return reply(c, s.Node.Status(ctx)) }

func (s Server) refresh(ctx context.Context, c *call) error {
	if err := s.Node.Refresh(ctx); err != nil {
		return err
	}
	return s.status(ctx, c)
}

func (s Server) answer(ctx context.Context, c *call, question nodeapi.Question) error {
	answer := s.Node.Answer(ctx, question)
	answer.Nonce = question.Nonce
	signed, err := nodeapi.Sign(s.Machine, nodeapi.PeerPath, answer)
	if err != nil {
		return err
	}
	return reply(c, signed)
}

func (s Server) bootstrap(ctx context.Context, c *call, order nodeapi.BootstrapOrder) error {
	return s.obey(c, order.DryRun, func() (nodeapi.Outcome, error) { return s.Node.Bootstrap(ctx, order) })
}

func (s Server) power(ctx context.Context, c *call, order nodeapi.PowerOrder) error {
	return s.obey(c, order.DryRun, func() (nodeapi.Outcome, error) { return s.Node.Power(ctx, order) })
}

func (s Server) settings(_ context.Context, c *call) error { return reply(c, s.Node.Settings()) }

func (s Server) certificates(_ context.Context, c *call) error {
	return reply(c, s.Node.Certificates())
}

func (s Server) change(ctx context.Context, c *call, order nodeapi.ChangeOrder) error {
	return s.obey(c, order.DryRun, func() (nodeapi.Outcome, error) { return s.Node.Change(ctx, order) })
}

// obey carries out an order, and leaves a trace of who gave it.
func (s Server) obey(c *call, dryRun bool, act func() (nodeapi.Outcome, error)) error {
	if !dryRun {
		s.Log.Printf("the operator at %s (generation %d) orders %s", c.caller.Source, c.caller.Generation, c.request.URL.Path)
	}
	outcome, err := act()
	if err != nil {
		return err
	}
	return reply(c, outcome)
}

func (s Server) logs(ctx context.Context, c *call, request nodeapi.LogsRequest) error {
	ctx, cancel := within(ctx, request.Timeout())
	defer cancel()
	return s.Inspector.Logs(ctx, request, stream{s, c, "text/plain; charset=utf-8"})
}

func (s Server) supportBundle(ctx context.Context, c *call) error {
	return s.Inspector.SupportBundle(ctx, stream{s, c, "application/gzip"})
}

// stream sends each write at once, for as long as the caller's credential is in force.
type stream struct {
	server      Server
	call        *call
	contentType string
}

func (s stream) Write(p []byte) (int, error) {
	c := s.call
	if err := s.server.revoked(c.caller); err != nil {
		return 0, err
	}
	if !c.streaming {
		c.streaming = true
		c.w.Header().Set("Content-Type", s.contentType)
	}
	c.renewDeadline()
	n, err := c.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(c.w).Flush()
}

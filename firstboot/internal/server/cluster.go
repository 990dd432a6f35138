package server

import (
	"context"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// forMachine makes a route's function of a method that takes a signed request.
func forMachine[Request, Answer any](s Server, method func(Control, context.Context, nodeapi.Caller, Request) (Answer, error)) func(context.Context, *call) error {
	return withBody(func(ctx context.Context, c *call, signed nodeapi.Signed) error {
		purpose, err := nodeapi.RequestPurpose(c.request.URL.Path, c.request.TLS)
		if err != nil {
			return err
		}
		request, machineID, err := nodeapi.Open[Request](signed, purpose)
		if err != nil {
			return nodeapi.Errorf(nodeapi.CodeInvalid, "%v; a request is good only on the connection that it was signed for", err)
		}
		c.caller.MachineID = machineID
		answer, err := method(s.Control, ctx, c.caller, request)
		if err != nil {
			return err
		}
		return reply(c, answer)
	})
}

// ask makes a route's function of a method that takes no request.
func ask[Answer any](s Server, method func(Control, context.Context) (Answer, error)) func(context.Context, *call) error {
	return func(ctx context.Context, c *call) error {
		answer, err := method(s.Control, ctx)
		if err != nil {
			return err
		}
		return reply(c, answer)
	}
}

// quietOrder is ask for the many small orders of a rollout. The log has those that change each node.
func quietOrder[Order any](s Server, method func(Control, context.Context, Order) (nodeapi.Outcome, error)) func(context.Context, *call) error {
	return withBody(func(ctx context.Context, c *call, order Order) error {
		return ask(s, func(control Control, ctx context.Context) (nodeapi.Outcome, error) {
			return method(control, ctx, order)
		})(ctx, c)
	})
}

func (s Server) catchUp(ctx context.Context, c *call, request nodeapi.CatchUpRequest) error {
	return ask(s, func(control Control, ctx context.Context) (nodeapi.CatchUp, error) {
		return control.CatchUp(ctx, c.caller, request)
	})(ctx, c)
}

func (s Server) remove(ctx context.Context, c *call, order nodeapi.RemovalOrder) error {
	ctx, cancel := within(ctx, order.Timeout())
	defer cancel()
	return s.obey(c, order.DryRun, func() (nodeapi.Outcome, error) { return s.Control.Remove(ctx, order) })
}

func (s Server) setPeers(ctx context.Context, c *call, order nodeapi.PeersOrder) error {
	return s.obey(c, order.DryRun, func() (nodeapi.Outcome, error) { return s.Control.SetPeers(ctx, order) })
}

func (s Server) setCredentials(ctx context.Context, c *call, order nodeapi.CredentialsOrder) error {
	return s.obey(c, order.DryRun, func() (nodeapi.Outcome, error) { return s.Control.SetCredentials(ctx, c.caller, order) })
}

package server

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

// newsTimeout bounds how long a call waits for news of a revocation.
const newsTimeout = 5 * time.Second

func (s Server) handler() http.HandlerFunc {
	routes, lanes := s.routes(), newLanes()
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{w: w, request: r}
		if err := s.serve(c, routes, lanes); err != nil {
			c.fail(err)
		}
	}
}

// serve takes a call through every check, and then to its route.
func (s Server) serve(c *call, routes []route, lanes lanes) error {
	ctx := c.request.Context()
	identity, err := pki.IdentityOf(c.request.TLS.PeerCertificates[0])
	if err != nil {
		return err
	}
	visitor := visitorOf(ctx)
	visitor.trust()
	c.caller = nodeapi.Caller{Identity: identity, Source: visitor.source}
	route, refusal := s.find(c, routes)
	limit, special := bodyLimits[route.path]
	if !special || refusal != nil {
		limit = maxRequest
	}
	// The body comes first: a slow sender then holds no place in a lane, and a refusal is not lost in a
	// reset. A caller that waits to be asked for its body sends none that is refused.
	if waits := c.request.Header.Get("Expect") != ""; limit > 0 && (refusal == nil || !waits) {
		if c.body, err = io.ReadAll(http.MaxBytesReader(c.w, c.request.Body, limit)); err != nil && (refusal == nil || !special) {
			return nodeapi.Errorf(nodeapi.CodeInvalid, "read the request, which may have %d KiB: %v", limit>>10, err)
		}
	}
	if refusal != nil {
		return refusal
	}
	lane := lanes.pick(c.caller.Role, route.path, s.revoked(c.caller) != nil)
	if !lane.enter(c.caller.Source) {
		return c.turnAway()
	}
	defer lane.leave(c.caller.Source)
	visitor.leaveLobby()
	if !lane.awaitTurn(ctx) {
		return c.turnAway()
	}
	defer lane.endTurn()

	ctx, cancel := within(ctx, route.timeout)
	defer cancel()
	return route.serve(ctx, c)
}

func (s Server) find(c *call, routes []route) (route, error) {
	found := slices.IndexFunc(routes, func(r route) bool { return r.method == c.request.Method && r.path == c.request.URL.Path })
	if found < 0 {
		return route{}, nodeapi.Errorf(nodeapi.CodeNotFound, "this node's release does not have that call")
	}
	return routes[found], s.permit(c.caller, routes[found])
}

func (s Server) permit(caller nodeapi.Caller, r route) error {
	if !slices.Contains(r.callers, caller.Role) {
		return nodeapi.Errorf(nodeapi.CodeForbidden, "the %s credential may not make this call; use that of the role %s", caller.Role, r.callers[0])
	}
	// A machine that was off during a revocation gets its new credential from SyncPath.
	if err := s.revoked(caller); err != nil && r.path != nodeapi.SyncPath {
		return err
	}
	if !slices.Contains(r.servers, s.Credential().Identity().Role) {
		return nodeapi.ErrWorker
	}
	return nil
}

func (s Server) revoked(caller nodeapi.Caller) error {
	oldest := s.Oldest()
	if caller.Generation >= oldest {
		return nil
	}
	cure := "boot the machine with a new config from `imgctl ignition`"
	if caller.Role == pki.Operator {
		cure = "use the secrets folder in which `imgctl secrets rotate` last ran"
	}
	return nodeapi.Errorf(nodeapi.CodeRevoked, "generation %d is revoked, and the oldest in force is %d; %s", caller.Generation, oldest, cure)
}

// informed is for a call that hands over or changes the whole cluster. The node first fetches the
// cluster's news, as it may have been off or out of reach when the caller's generation was revoked.
func (s Server) informed(serve func(context.Context, *call) error) func(context.Context, *call) error {
	return func(ctx context.Context, c *call) error {
		limited, cancel := context.WithTimeout(ctx, newsTimeout)
		defer cancel()
		_ = s.Node.Refresh(limited) // A cluster that is down must not lock its operator out.
		if err := s.revoked(c.caller); err != nil {
			return err
		}
		return serve(ctx, c)
	}
}

// within is context.WithTimeout, for which zero means no limit.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

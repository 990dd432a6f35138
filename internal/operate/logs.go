package operate

import (
	"context"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Logs prints a log of the node that ref names or, if it is empty, of the first that answers.
func (c *Cluster) Logs(ctx context.Context, ref string, request nodeapi.LogsRequest) error {
	m, err := c.logSource(ctx, ref)
	if err != nil {
		return err
	}
	return c.call(m).Logs(ctx, request, c.options.Results)
}

func (c *Cluster) logSource(ctx context.Context, ref string) (machine, error) {
	if isAddress(ref) {
		m := c.ask(ctx, source{host: ref, given: true})
		return m, m.err
	}
	if ref != "" {
		s, err := c.survey(ctx)
		if err != nil {
			return machine{}, err
		}
		return c.locate(ctx, s, ref)
	}
	s, err := c.findMembers(ctx)
	if err != nil {
		return machine{}, err
	}
	m, ok := first(s.machines, machine.answered)
	if !ok {
		return m, s.noMember()
	}
	if len(c.options.Addresses) != 1 {
		c.notef("This is the log of %s. Name a node to see another's.", m)
	}
	return m, nil
}

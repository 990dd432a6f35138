package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const pollInterval = time.Second

// StatusOptions says how to report.
type StatusOptions struct {
	JSON bool
	// Wait has the report put off until all is ready, a node is stuck, or Timeout has passed.
	Wait    bool
	Timeout time.Duration
}

// Status prints how far each node has come. It fails if none answers, or if there are two clusters.
func (c *Cluster) Status(ctx context.Context, options StatusOptions) error {
	limited, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	var last *survey
	shown := map[string]string{}
	for {
		s, err := c.survey(limited)
		if s == nil && limited.Err() == nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if err != nil {
			return c.timedOut(cmp.Or(last, s), options)
		}
		report := c.report(s)
		failure := s.split()
		if options.Wait {
			failure = cmp.Or(failure, report.stuck())
		} else if !slices.ContainsFunc(s.machines, machine.answered) {
			failure = s.noMember()
		}
		if !options.Wait || report.Ready || failure != nil {
			return errors.Join(c.print(report, options), failure)
		}
		c.showChanges(report, shown)
		last = s
		pause(limited, pollInterval)
	}
}

func (c *Cluster) print(report Report, options StatusOptions) (err error) {
	if options.JSON {
		_, err = c.options.Results.Write(report.json())
	} else {
		_, err = c.options.Results.Write(report.table())
	}
	return err
}

func (c *Cluster) timedOut(last *survey, options StatusOptions) error {
	if last == nil {
		return fmt.Errorf("the nodes did not answer within %s; give them longer with --timeout", options.Timeout)
	}
	report := c.report(last)
	var late []string
	for _, row := range report.Nodes {
		if !row.Ready {
			late = append(late, row.label())
		}
	}
	cause := strings.Join(append(late, report.Warnings...), ", ")
	if !slices.ContainsFunc(last.machines, machine.answered) {
		cause = last.noMember().Error()
	}
	return errors.Join(c.print(report, options), fmt.Errorf("not ready after %s: %s", options.Timeout, cause))
}

// stuck is the fault of a node that waiting cannot help. A removed one may be on its way to a reset.
func (r Report) stuck() error {
	for _, row := range r.Nodes {
		switch {
		case row.stray:
			return fmt.Errorf("%s %s", row.label(), row.Problem)
		case row.Status != nil && row.Status.Stuck && !row.Status.Removed:
			return fmt.Errorf("%s is stuck: %s", row.label(), cmp.Or(row.Status.LastError, row.Status.FirstError))
		}
	}
	return nil
}

func (c *Cluster) showChanges(report Report, shown map[string]string) {
	for _, row := range report.Nodes {
		state := row.step()
		if notes := row.notes(); len(notes) > 0 {
			state += "; " + notes[0]
		} else if !row.Ready && row.Status != nil && row.Status.Ready {
			state += ", but Kubernetes or etcd does not say so yet"
		}
		if key := fmt.Sprint(row.label(), row.Address, row.Joined); shown[key] != state {
			shown[key] = state
			c.notef("%s: %s", row.label(), state)
		}
	}
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

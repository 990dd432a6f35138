package localcluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/vm"
)

// Cluster is the running machines of a Plan.
type Cluster struct {
	// Members are in the plan's order.
	Members []*Member
	// server leads to the API server of whichever control plane answers.
	server *front
	stop   context.CancelFunc
}

// Boot starts all of the machines. They run until Kill, or until ctx ends.
func (p *Plan) Boot(ctx context.Context, host vm.Host) (_ *Cluster, err error) {
	ctx, stop := context.WithCancel(ctx)
	c, epoch := &Cluster{stop: stop}, time.Now()
	defer func() {
		if err != nil {
			c.Kill()
		}
	}()
	for _, machine := range p.Machines {
		machine.Epoch = epoch
		m := &Member{Machine: machine}
		m.boot = func() (*Node, error) { return Start(ctx, host, m.Config, p.Operator) }
		if m.api, err = newFront(ctx, m.apiBackends); err != nil {
			return nil, err
		}
		if err := m.PowerOn(); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Hostname, err)
		}
		c.Members = append(c.Members, m)
	}
	if c.server, err = newFront(ctx, c.apiServers); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cluster) apiServers() (addrs []string) {
	for _, m := range c.Members {
		if m.Role == nodeconfig.ControlPlane {
			addrs = append(addrs, m.forwarded(apiServerPort)...)
		}
	}
	return addrs
}

// WaitReady waits until every node has passed every step, and returns an administrator's
// kubeconfig that depends on no one control plane.
func (c *Cluster) WaitReady(ctx context.Context) (kubeconfig []byte, err error) {
	// One node that gives up ends the wait. At a timeout, each tells where it stands.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group errgroup.Group
	errs := make([]error, len(c.Members))
	for i, m := range c.Members {
		group.Go(func() error {
			if i == 0 {
				kubeconfig, errs[i] = m.waitReady(ctx, c.server.addr())
			} else {
				errs[i] = m.WaitReady(ctx)
			}
			if errs[i] != nil {
				cancel()
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, errors.Join(errs...)
	}
	return kubeconfig, nil
}

// Wait waits until every machine has ended, and says why.
func (c *Cluster) Wait() error {
	var errs []error
	for _, m := range c.Members {
		errs = append(errs, m.follow((*Node).Wait))
	}
	return errors.Join(errs...)
}

// PowerOff shuts all machines down at once, as vm.Machine.PowerOff does one.
func (c *Cluster) PowerOff(ctx context.Context) error {
	var group errgroup.Group
	for _, m := range c.Members {
		group.Go(func() error { return m.switchOff().PowerOff(ctx) })
	}
	return group.Wait()
}

// Kill cuts every machine's power, and closes the cluster's ports.
func (c *Cluster) Kill() {
	for _, m := range c.Members {
		m.Kill()
	}
	c.stop()
}

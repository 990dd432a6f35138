// Package localcluster boots a cluster in QEMU and waits for it, for `imgctl run` and the VM tests.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/internal/vm"
)

const (
	apiServerPort = 6443
	// Each call costs an emulated guest a TLS handshake.
	pollInterval = 5 * time.Second
	callTimeout  = time.Minute
)

// fatalMessages are what a node says on its console when it will never serve its API.
var fatalMessages = []string{"imgctl: this machine cannot boot", "imgctl: this node's config", "imgctl: this node has no config", "Kernel panic"}

// Node is a running machine.
type Node struct {
	*vm.Machine
	client *nodeapi.Client
	fatal  chan string
}

// Credentials returns the control plane's Ignition config and the operator's credential.
func Credentials(clusterFile string) (ignition []byte, operator pki.Credential, err error) {
	return credentials(clusterFile, nodeconfig.ControlPlane)
}

func credentials(clusterFile string, role nodeconfig.Role) (ignition []byte, operator pki.Credential, err error) {
	settings, err := cluster.Load(clusterFile)
	if err != nil {
		return nil, operator, err
	}
	secrets, err := cluster.OpenSecrets(clusterFile)
	if err != nil {
		return nil, operator, err
	}
	if operator, err = secrets.Operator(); err != nil {
		return nil, operator, err
	}
	ignition, err = settings.Ignition(secrets, cluster.Selector{Role: role})
	return ignition, operator, err
}

// Start boots a machine with its node API and API server forwarded to loopback. One on a tap device
// has no forwarded ports, so WaitReady cannot reach it.
func Start(ctx context.Context, host vm.Host, config vm.Config, operator pki.Credential) (*Node, error) {
	node := &Node{fatal: make(chan string, 1)}
	show := config.Console
	if config.Tap == "" {
		config.Forward = append([]int{nodeapi.Port, apiServerPort}, config.Forward...)
	}
	config.Console = func(line string) {
		if show != nil {
			show(line)
		}
		for _, message := range fatalMessages {
			if strings.Contains(line, message) && len(node.fatal) == 0 {
				node.fatal <- line
			}
		}
	}
	machine, err := vm.Start(ctx, host, config)
	if err != nil {
		return nil, err
	}
	node.Machine, node.client = machine, nodeapi.NewClient(machine.Addr(nodeapi.Port), operator)
	return node, nil
}

// Wait waits until the machine has ended, and says why.
func (n *Node) Wait() error {
	<-n.Done()
	return n.Err()
}

// WaitReady waits until the node has passed every step, and returns an administrator's kubeconfig.
func (n *Node) WaitReady(ctx context.Context) ([]byte, error) {
	return n.waitReady(ctx, n.Addr(apiServerPort))
}

// waitReady gets a kubeconfig for the API server at an address, unless that is empty.
func (n *Node) waitReady(ctx context.Context, server string) ([]byte, error) {
	state := "it has not answered yet"
	for {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("the node is not ready (%w): %s", context.Cause(ctx), state)
		case <-n.Done():
			return nil, errors.Join(errors.New("the machine stopped before it was ready"), n.Err())
		case line := <-n.fatal:
			return nil, fmt.Errorf("the node gave up: %s", line)
		case <-time.After(pollInterval):
		}
		status, kubeconfig, err := n.ask(ctx, server)
		switch {
		case err == nil && status.Ready:
			return kubeconfig, nil
		case status.Stuck:
			return nil, fmt.Errorf("the node is stuck at step %s: %s", status.Step, status.LastError)
		case err == nil:
			state = strings.TrimSpace(fmt.Sprintf("at step %s %s %s", status.Step, status.Waiting, status.FirstError))
		case ctx.Err() == nil && (status.Ready || !errors.Is(err, nodeapi.ErrUnreachable) && !errors.Is(err, context.DeadlineExceeded)):
			state = err.Error()
		}
	}
}

func (n *Node) ask(ctx context.Context, server string) (status nodeapi.Status, kubeconfig []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if status, err = n.client.Status(ctx); err == nil && status.Ready && server != "" {
		kubeconfig, err = n.client.Kubeconfig(ctx, "https://"+server)
	}
	return status, kubeconfig, err
}

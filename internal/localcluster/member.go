package localcluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Member is one of a Cluster's machines, over all of its boots.
type Member struct {
	Machine
	api  *front
	boot func() (*Node, error)

	mu   sync.Mutex
	node *Node
	// on is false once the machine was told to stop, or could not be started again.
	on  bool
	err error
}

// API returns the loopback address of the node's API. It stays the same from boot to boot.
func (m *Member) API() string { return m.api.addr() }

// PowerOn boots the machine from its disk, with the cluster's time, unless it runs.
func (m *Member) PowerOn() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.node == nil || !running(m.node) {
		m.start()
	}
	return m.err
}

// start needs the lock.
func (m *Member) start() {
	node, err := m.boot()
	if m.err = err; err != nil {
		m.on = false
		return
	}
	m.node, m.on = node, true
	go func() {
		<-node.Done()
		m.Node()
	}()
}

// Node returns the current or last boot. If that ended in a reboot, it first starts the next.
func (m *Member) Node() *Node {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.on && m.node.Rebooted() {
		m.start()
	}
	return m.node
}

// switchOff keeps the machine from being started again, and returns its last boot.
func (m *Member) switchOff() *Node {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.on = false
	return m.node
}

// Kill cuts the power.
func (m *Member) Kill() { m.switchOff().Kill() }

// WaitReady waits, through reboots, until the node has passed every step.
func (m *Member) WaitReady(ctx context.Context) error {
	_, err := m.waitReady(ctx, "")
	return err
}

func (m *Member) waitReady(ctx context.Context, server string) (kubeconfig []byte, err error) {
	err = m.follow(func(node *Node) error {
		kubeconfig, err = node.waitReady(ctx, server)
		return err
	})
	return kubeconfig, err
}

// follow calls wait for each boot, until one that no other follows.
func (m *Member) follow(wait func(*Node) error) error {
	for {
		node := m.Node()
		err := wait(node)
		if m.Node() != node {
			continue
		}
		m.mu.Lock()
		if m.err != nil {
			err = m.err
		}
		m.mu.Unlock()
		if err != nil {
			return fmt.Errorf("%s: %w", m.Hostname, err)
		}
		return nil
	}
}

// forwarded lists the loopback address of a port, if the machine runs.
func (m *Member) forwarded(port int) []string {
	if node := m.Node(); node != nil && running(node) {
		return []string{node.Addr(port)}
	}
	return nil
}

func (m *Member) apiBackends() []string { return m.forwarded(nodeapi.Port) }

func running(node *Node) bool {
	select {
	case <-node.Done():
		return false
	default:
		return true
	}
}

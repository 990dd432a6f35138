package vm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"sync"
)

var errMonitorClosed = errors.New("QEMU closed its monitor")

// monitor speaks QMP, QEMU's control protocol.
type monitor struct {
	conn io.ReadWriteCloser
	// mu allows one call at a time, and guards lastID.
	mu      sync.Mutex
	lastID  int64
	replies chan message
	// paused is signalled when the guest's CPUs stop.
	paused chan struct{}
	closed chan struct{}
	// endReason is why QEMU said that it ends. Read it once closed is.
	endReason string
}

type request struct {
	Execute   string            `json:"execute"`
	Arguments map[string]string `json:"arguments,omitempty"`
	ID        int64             `json:"id"`
}

type message struct {
	ID     int64           `json:"id"`
	Event  string          `json:"event"`
	Return json.RawMessage `json:"return"`
	Data   struct {
		Reason string `json:"reason"`
	} `json:"data"`
	Error *struct {
		Desc string `json:"desc"`
	} `json:"error"`
}

// newMonitor returns a monitor and QEMU's end of it.
func newMonitor() (*monitor, *os.File, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	m := &monitor{conn: conn, replies: make(chan message, 16), paused: make(chan struct{}, 1), closed: make(chan struct{})}
	go m.receive()
	return m, theirs, nil
}

// receive runs until QEMU's end is closed.
func (m *monitor) receive() {
	defer close(m.closed)
	defer func() { _ = m.conn.Close() }()
	for dec := json.NewDecoder(m.conn); ; {
		var msg message
		if dec.Decode(&msg) != nil {
			return
		}
		if msg.ID != 0 {
			m.replies <- msg
		}
		if msg.Event == "SHUTDOWN" {
			m.endReason = msg.Data.Reason
		}
		if msg.Event == "STOP" && len(m.paused) == 0 {
			m.paused <- struct{}{}
		}
	}
}

func (m *monitor) call(ctx context.Context, command string, arguments map[string]string) (json.RawMessage, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastID++
	if json.NewEncoder(m.conn).Encode(request{Execute: command, Arguments: arguments, ID: m.lastID}) != nil {
		return nil, errMonitorClosed
	}
	for {
		select {
		case msg := <-m.replies:
			if msg.ID != m.lastID {
				continue // its caller gave up
			}
			if msg.Error != nil {
				return nil, fmt.Errorf("QEMU refused %s: %s", command, msg.Error.Desc)
			}
			return msg.Return, nil
		case <-m.closed:
			return nil, errMonitorClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// state returns QEMU's run state: running, io-error, internal-error and so on.
func (m *monitor) state(ctx context.Context) (string, error) {
	raw, err := m.call(ctx, "query-status", nil)
	if err != nil {
		return "", err
	}
	var result struct {
		Status string `json:"status"`
	}
	err = json.Unmarshal(raw, &result)
	return result.Status, err
}

// forwardRow matches descriptor, host address, host port, guest address and guest port.
var forwardRow = regexp.MustCompile(`TCP\[HOST_FORWARD\]\s+\d+\s+(\S+)\s+(\d+)\s+\S+\s+(\d+)`)

// forwards returns the host's address for each guest port. QMP has no command of its own for that.
func (m *monitor) forwards(ctx context.Context) (map[int]string, error) {
	raw, err := m.call(ctx, "human-monitor-command", map[string]string{"command-line": "info usernet"})
	if err != nil {
		return nil, err
	}
	var table string
	if err := json.Unmarshal(raw, &table); err != nil {
		return nil, err
	}
	addrs := map[int]string{}
	for _, row := range forwardRow.FindAllStringSubmatch(table, -1) {
		guestPort, err := strconv.Atoi(row[3])
		if err != nil {
			return nil, err
		}
		addrs[guestPort] = net.JoinHostPort(row[1], row[2])
	}
	return addrs, nil
}

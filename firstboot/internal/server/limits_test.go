package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func source(number int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(number >> 16), byte(number >> 8), byte(number)})
}

func checkStillServes(t *testing.T, n *node) {
	t.Helper()
	_, statusErr := n.client(pki.Operator, 2).Status(t.Context())
	_, _, askErr := n.client(pki.ControlPlane, 2).Ask(t.Context(), nodeapi.Question{})
	if err := errors.Join(statusErr, askErr); err != nil {
		t.Error(err)
	}
}

func joinAtOnce(ctx context.Context, client *nodeapi.Client, workers int) error {
	var group errgroup.Group
	for range workers {
		group.Go(func() error {
			_, err := client.Join(ctx, nodeapi.JoinRequest{CSR: strings.Repeat("a", 1000)})
			return err
		})
	}
	return group.Wait()
}

func TestFiveHundredWorkersFromOneAddressAllJoinAndShutNobodyOut(t *testing.T) {
	n := newNode(t, pki.ControlPlane)
	inside, release := make(chan struct{}, 500), make(chan struct{})
	n.act = func(context.Context) error {
		inside <- struct{}{}
		<-release
		return nil
	}
	client, done := n.start(t).client(pki.Worker, 2), make(chan error)
	go func() { done <- joinAtOnce(t.Context(), client, 500) }()
	for range cap(newLanes().workers.turns) {
		<-inside
	}
	checkStillServes(t, n)
	if extra := len(inside); extra > 0 {
		t.Errorf("%d more calls than the lane allows run at once", extra)
	}
	close(release)
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestIdleConnectionsShutNobodyOut(t *testing.T) {
	n := newNode(t, pki.ControlPlane).start(t)
	var idle []net.Conn
	opened := time.Now()
	for range lobbySize + 50 {
		conn := must(net.Dial("tcp", n.addr))
		defer func() { _ = conn.Close() }()
		idle = append(idle, conn)
	}
	checkStillServes(t, n)
	// After readTimeout, the server would close it in any case.
	must(0, idle[0].SetReadDeadline(opened.Add(readTimeout-time.Second)))
	if _, err := idle[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest connection: %v", err)
	}
}

func TestLobbyDropsTheOldestOfTheLargestCrowd(t *testing.T) {
	var l lobby
	quiet, first := &visitor{lobby: &l, source: source(1)}, &visitor{lobby: &l, source: source(2)}
	l.add(quiet)
	dropped := l.add(first)
	for dropped == nil {
		dropped = l.add(&visitor{lobby: &l, source: source(2)})
	}
	if dropped != first || len(l.visitors) != lobbySize+1 {
		t.Errorf("dropped one from %s of %d", dropped.source, len(l.visitors))
	}
	for len(l.visitors) > 0 {
		l.visitors[0].leaveLobby()
	}
	if len(l.bySource) > 0 {
		t.Errorf("an empty lobby remembers %v", l.bySource)
	}
}

func TestStrangerCanSendOnlySoMuch(t *testing.T) {
	near, far := net.Pipe()
	var sending sync.WaitGroup
	sending.Go(func() { _, _ = far.Write(make([]byte, 2*strangerBytes)) })
	if got, err := io.ReadAll(&visitor{Conn: near}); err == nil || len(got) != strangerBytes {
		t.Errorf("read %d bytes, %v", len(got), err)
	}
	_ = near.Close()
	sending.Wait()
}

func TestLaneBoundsEachSourceAndAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		admitted := func(l *lane, from int, stay bool) (count int) {
			for l.enter(source(from)) {
				if count++; !stay {
					l.leave(source(from))
				}
			}
			return count
		}
		l := newLane(1, 8, 100)
		if a, b, c := admitted(l, 1, true), admitted(l, 2, true), admitted(l, 3, true); a != 4 || b != 4 || c != 0 {
			t.Errorf("room: got %d, %d and %d", a, b, c)
		}
		if !l.awaitTurn(t.Context()) || l.awaitTurn(t.Context()) {
			t.Error("want one turn, and an end to waiting for a second")
		}
		l = newLane(1, 8, 100)
		for range 2 {
			if a, b, c := admitted(l, 1, false), admitted(l, 2, false), admitted(l, 3, false); a != 50 || b != 50 || c != 0 {
				t.Errorf("rate: got %d, %d and %d", a, b, c)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestLaneForgetsSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLanes().workers
		for number := range 20 * sweepAbove {
			if l.enter(source(number)) {
				l.leave(source(number))
			}
			if time.Sleep(time.Millisecond); len(l.sources) > sweepAbove {
				t.Fatalf("it remembers %d sources", len(l.sources))
			}
		}
	})
}

func TestRevokedControlPlaneQueuesWithTheWorkers(t *testing.T) {
	if l := newLanes(); l.pick(pki.ControlPlane, nodeapi.SyncPath, true) != l.workers {
		t.Error("it can use up what the control planes need")
	}
}

func TestFailedHandshakesDoNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		complaints := log.New(newThrottledLog(log.New(&out, "", 0)), "", 0)
		for range 1000 {
			complaints.Print("http: TLS handshake error from 192.0.2.1:1: EOF")
			complaints.Print("http: TLS handshake error from 192.0.2.1:1: bad certificate")
		}
		time.Sleep(time.Minute)
		complaints.Print("later")
		if got := out.String(); strings.Count(got, "\n") != logBurst+2 || !strings.HasSuffix(got, "995 more connections failed\nlater\n") {
			t.Errorf("got %s", got)
		}
	})
}

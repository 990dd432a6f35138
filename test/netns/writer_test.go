//go:build e2e

package netns

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/manifests"
	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

// dial connects from within the machine's network namespace.
func (m *machine) dial(_ context.Context, network, address string) (conn net.Conn, err error) {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", m.init.Process.Pid))
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // The thread ends with the goroutine.
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = net.DialTimeout(network, address, 5*time.Second)
		}
	}()
	<-done
	return conn, err
}

// keepWriting creates ConfigMaps through a machine's balancer. stop checks that each control plane
// has every one that was acknowledged.
func keepWriting(t *testing.T, through *machine, controlPlanes ...*machine) (stop func()) {
	client := controlPlanes[0].api(t)
	client.Server, client.Dial = "https://"+manifests.BalancerAddress, through.dial
	ctx, cancel := context.WithCancel(t.Context())
	var acknowledged []string
	var failed int
	var longestGap time.Duration
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i, last := 0, time.Now(); ctx.Err() == nil; i++ {
			object := dataObject{Metadata: kubeapi.Metadata{Name: fmt.Sprint("write-", i)}}
			if _, err := kubeapi.Send(t.Context(), client, http.MethodPost, witnessPaths[1], object); err == nil {
				acknowledged, longestGap, last = append(acknowledged, object.Metadata.Name), max(longestGap, time.Since(last)), time.Now()
			} else {
				failed++
			}
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return func() {
		cancel()
		<-done
		t.Logf("%d writes were acknowledged and %d failed; the longest time between two was %s", len(acknowledged), failed, longestGap.Round(100*time.Millisecond))
		if len(acknowledged) <= failed {
			t.Error("the API was away for most of the rollout")
		}
		for _, m := range controlPlanes {
			stored := map[string]bool{}
			for _, object := range get[struct{ Items []dataObject }](t, m.api(t), witnessPaths[1]).Items {
				stored[object.Metadata.Name] = true
			}
			if lost := slices.DeleteFunc(slices.Clone(acknowledged), func(name string) bool { return stored[name] }); len(lost) > 0 {
				t.Errorf("%s lacks the acknowledged writes %v", m.name, lost)
			}
		}
	}
}

package sequence

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

func start(t *testing.T, root host.Root, said *[]string) *Progress {
	t.Helper()
	store, err := state.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	return New(store, func(line string) { *said = append(*said, line) })
}

func TestBackoffIsCappedAndTheFirstErrorOutlivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := host.Root(t.TempDir())
		var said []string
		var tries []time.Duration
		began := time.Now()
		failing := []Step{{"disk", func(context.Context) error {
			tries = append(tries, time.Since(began))
			return fmt.Errorf("fault %d", len(tries))
		}}}
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Second)
			p := start(t, root, &said)
			err := p.Run(ctx, failing)
			cancel()
			if s := p.Status(); !errors.Is(err, context.DeadlineExceeded) || s.FirstError != "fault 1" || s.LastError != fmt.Sprint("fault ", len(tries)) {
				t.Fatalf("got %v, %+v", err, s)
			}
		}
		for i, seconds := range []time.Duration{2, 4, 8, 16, 32, 60, 60} {
			if pause, most := tries[i+1]-tries[i], seconds*time.Second; pause > most || pause < most/2 {
				t.Errorf("pause %d took %v, want %v to %v", i, pause, most/2, most)
			}
		}
		if tries[7] == 182*time.Second {
			t.Error("the pauses have no jitter")
		}
		if last := said[len(said)-1]; !strings.HasSuffix(last, "the first error was: fault 1") {
			t.Errorf("said %q", last)
		}

		p := start(t, root, &said)
		err := p.Run(t.Context(), []Step{{"disk", func(context.Context) error { return nil }}})
		if s := p.Status(); err != nil || !s.Ready || s.FirstError != "" || p.store.Get().FirstError != nil {
			t.Errorf("got %v, %+v", err, s)
		}
	})
}

func TestAWaitIsRepeatedNowAndThenAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []string
		p := start(t, host.Root(t.TempDir()), &said)
		err := p.Await(t.Context(), 150*time.Second, func() (string, error) { return "DHCP", nil })
		if err == nil || err.Error() != "waited 2m30s for DHCP" || len(said) != 3 || !strings.HasSuffix(said[0], "waiting for DHCP") {
			t.Errorf("got %v after %q", err, said)
		}
	})
}

func TestOnlyAwaitSoonAsksMoreThanOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, host.Root(t.TempDir()), new([]string))
		checks := func(await func(context.Context, time.Duration, func() (string, error)) error, limit time.Duration) (n int) {
			_ = await(t.Context(), limit, func() (string, error) { n++; return "ever", nil }) // It ends at its limit.
			return n
		}
		steady, soon, long := checks(p.Await, 5*time.Second), checks(p.AwaitSoon, 5*time.Second), checks(p.AwaitSoon, 10*time.Minute)
		if steady != 6 || soon < 25 || long > 700 {
			t.Errorf("in 5 s Await checks %d times and AwaitSoon %d, which in 10 min checks %d times", steady, soon, long)
		}
	})
}

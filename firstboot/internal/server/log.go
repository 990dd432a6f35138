package server

import (
	"log"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

const logBurst = 5

// throttledLog passes on a few of net/http's complaints: anybody can cause one with a failed handshake.
type throttledLog struct {
	log     *log.Logger
	rate    *rate.Limiter
	skipped atomic.Int64
}

func newThrottledLog(to *log.Logger) *throttledLog {
	return &throttledLog{log: to, rate: rate.NewLimiter(rate.Every(time.Minute), logBurst)}
}

func (t *throttledLog) Write(line []byte) (int, error) {
	switch text := string(line); {
	case strings.HasSuffix(text, ": EOF\n"): // A balancer's health check.
	case !t.rate.Allow():
		t.skipped.Add(1)
	default:
		if skipped := t.skipped.Swap(0); skipped > 0 {
			t.log.Printf("%d more connections failed", skipped)
		}
		t.log.Print(host.Redact(text))
	}
	return len(line), nil
}

package cli

import (
	"os"
	"testing"

	"github.com/imgctl/imgctl/internal/pki"
)

func TestARerunRechecksAllOfAWiderBatch(t *testing.T) {
	s, m := newUpgradeSite(t)
	w1, w2 := m["w1"], s.member("w2", pki.Worker)
	s.set(func() {
		w2.settings, w2.status.Image.Arch, w2.status.Slots = new(*w1.settings), w1.status.Image.Arch, new(*w1.status.Slots)
	})
	s.must(os.WriteFile("healthy", []byte("#!/bin/sh\ntest \"$IMGCTL_NODE\" != w1\n"), 0o700))
	s.run(1, "upgrade a.update --health-command ./healthy --max-unavailable 2", "health command failed after w1")
	s.forgetOrders()
	s.run(1, "upgrade a.update --health-command ./healthy", "health command failed after w1")
	s.expectOrders()
}

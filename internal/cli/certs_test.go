package cli

import (
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

func TestCertsCheckWarnsByWhoRenews(t *testing.T) {
	s, m := newRunningCluster(t, threePeers)
	for renewer, days := range map[string]time.Duration{"firstbootd": 83, "kubelet": 30, "": 365} {
		expiry := nodeapi.Expiry{Name: "/a.crt", RenewedBy: renewer, Left: days * 24 * time.Hour}
		s.set(func() { m["cp2"].certificates = []nodeapi.Expiry{expiry} })
		s.run(0, "certs check", "cp2 /a.crt")
		s.set(func() { m["cp2"].certificates[0].Left-- })
		s.run(1, "certs check --json", `"warning": "expires in`)
	}
	s.set(func() { m["cp2"].certificates, s.stale = nil, true })
	m["w1"].powerOff()
	s.run(1, "certs check", "w1 was not checked")
}

func TestCertsRenew(t *testing.T) {
	s, _ := newRunningCluster(t, threePeers)
	s.run(exitInvalid, "certs renew --node w1", "is a worker")
	s.run(0, "certs renew --dry-run", "cp1, cp2, cp3")
	s.run(0, "certs renew")
	s.run(0, "certs renew --node cp3")
	s.expectOrders("cp2 certificates", "cp3 certificates", "cp1 certificates", "cp3 certificates")
}

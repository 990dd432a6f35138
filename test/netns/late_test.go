//go:build e2e

package netns

import (
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
	"time"
)

const sixMonths = 183 * 24 * time.Hour

func TestJoiningSixMonthsOn(t *testing.T) {
	s := newSite(t, threePeers+noSigner)
	cp1, cp2, cp3 := s.trio(t)
	w1, later := s.worker(t, 1), newUsr(t, sixMonths)
	stranger := s.add(t, "stranger", 22, newOperator(t, threePeers+noSigner).imgctl(t, "ignition", "--role", "worker"))
	var before witness

	stage(t, "each refusal reads differently", func(t *testing.T) {
		w1.usr = later
		boot(t, w1)
		said := map[string]string{"unreachable": w1.await(t, `cluster: .*192\.0\.2\.1\d`)}
		foundAlone(t, cp1, cp2, cp3)
		before = writeWitness(t, cp1)
		boot(t, stranger)
		said["clock"] = w1.await(t, `cluster: error: `)
		said["credential"] = stranger.await(t, `cluster: error: `)
		for cause, line := range said {
			for word := range said {
				if strings.Contains(line, word) != (word == cause) {
					t.Errorf("the word %q does not tell %s from the rest: %s", word, cause, line)
				}
			}
		}
		wantNoMember(t, w1, stranger)
		stranger.powerOff(t)
	})

	stage(t, "with every clock six months on", func(t *testing.T) {
		cp1.powerOff(t)
		w1.wipe(t)
		cp1.usr, cp2.usr = later, later
		bringUp(t, cp1)
		bringUp(t, w1, cp2)
		before.wantCluster(t, cp1, cp2)
		before.wantNodes(t, cp2, w1)
		// This shows that kubeadm's clock has moved too.
		if gap := endOf(t, cp2, "apiserver").Sub(endOf(t, cp1, "apiserver")); gap < sixMonths {
			t.Errorf("the joiner's certificate is only %s younger than the founder's", gap)
		}
	})
}

// foundAlone has the first machine found a cluster. The others only consent, and end up off and blank.
func foundAlone(t *testing.T, founder *machine, others ...*machine) {
	t.Helper()
	boot(t, founder)
	boot(t, others...)
	founder.await(t, "cluster: founder of")
	for _, m := range others {
		m.wipe(t)
	}
	awaitReady(t, founder)
}

func endOf(t *testing.T, m *machine, name string) time.Time {
	block, _ := pem.Decode(readFile(t, m.path("/etc/kubernetes/pki/"+name+".crt")))
	certificate, err := x509.ParseCertificate(block.Bytes)
	must(t, err)
	return certificate.NotAfter
}

package cli

import (
	"strings"
	"testing"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

func (s *fakeSite) expectGenerations(oldest, newest int) {
	s.t.Helper()
	secrets, err := cluster.OpenSecrets(cluster.FileName)
	if err != nil {
		s.t.Fatal(err)
	}
	if from, to := secrets.Generations(); from != oldest || to != newest {
		s.t.Errorf("the folder has generations %d to %d, want %d to %d", from, to, oldest, newest)
	}
}

func TestRotateHandsOverWhatExistsAfterAFailure(t *testing.T) {
	s, _, _, _, w1 := newFakeCluster(t)
	s.run(0, "secrets rotate --dry-run", "write generation 2")
	s.expectGenerations(1, 1)
	s.set(func() { s.refuse = nodeapi.CredentialsPath })
	s.run(exitFailure, "secrets rotate", "run the command again")
	w1.powerOff()
	stdout, stderr := s.run(0, "secrets rotate", "no other is made", "w1 will catch up by itself", "3 of 4 nodes", "imgctl ignition")
	if strings.Contains(stdout+stderr, "PRIVATE KEY") {
		t.Error("a key was printed")
	}
	s.expectGenerations(1, 2)
	s.run(0, "secrets rotate")
	s.expectOrders("cp1 credentials generation=2 oldest=0", "cp1 credentials generation=3 oldest=0")

	s.set(func() { s.record.Generation = 4 })
	s.run(exitFailure, "secrets rotate", "this secrets folder ends at 3")
	s.expectGenerations(1, 3)
}

func TestRotateWithoutAClusterNeedsOffline(t *testing.T) {
	s := newFakeSite(t, threePeers)
	s.run(exitFailure, "secrets rotate", "--offline")
	s.expectGenerations(1, 1)
	s.run(0, "secrets rotate --offline")
	s.expectGenerations(1, 2)
}

func TestRevokeEndsInTheClusterFirst(t *testing.T) {
	s, _, _, _, w1 := newFakeCluster(t)
	s.run(0, "secrets rotate --offline")
	s.run(0, "secrets rotate --offline")
	s.run(exitInvalid, "secrets revoke 3 --yes", "only those before it")
	s.run(exitInvalid, "secrets revoke", "Revoke generation 2", "--yes")
	s.run(0, "secrets revoke --dry-run", "generation=3 oldest=3")
	s.set(func() { s.refuse = nodeapi.CredentialsPath })
	s.run(exitFailure, "secrets revoke --yes", "nothing was revoked")
	s.expectOrders()
	s.expectGenerations(1, 3)

	w1.powerOff()
	s.run(0, "secrets revoke 1 --yes", "are revoked. w1 will catch up by itself", "3 of 4 nodes")
	s.expectOrders("cp1 credentials generation=3 oldest=0", "cp1 credentials generation=0 oldest=2")
	s.expectGenerations(2, 3)
}

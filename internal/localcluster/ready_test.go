package localcluster

import (
	"context"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/internal/vm"
)

func TestAWaitSaysWhyTheStatusWasRefused(t *testing.T) {
	ofANewCluster := func(role pki.Role) pki.Credential {
		ca, err := pki.NewCA("lab")
		must(t, err)
		credential, err := ca.Issue(role, 1)
		must(t, err)
		return credential
	}
	server := httptest.NewUnstartedServer(nil)
	server.TLS, server.Config.ErrorLog = ofANewCluster(pki.ControlPlane).ServerTLS(), log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	node := &Node{Machine: &vm.Machine{}, client: nodeapi.NewClient(server.Listener.Addr().String(), ofANewCluster(pki.Operator))}
	// The simulated clock stands still during a call.
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), pollInterval*3/2)
		defer cancel()
		if _, err := node.waitReady(ctx, ""); err == nil || !strings.Contains(err.Error(), "credential refused") {
			t.Errorf("got %v", err)
		}
	})
}

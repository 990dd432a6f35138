package nodeapi

import (
	"io"
	"net/http"
	"testing"

	"github.com/imgctl/imgctl/internal/pki"
)

func TestAFetchOfTheImageHasADeadline(t *testing.T) {
	limited := false
	client := node(t, pki.ControlPlane, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	err := client.RunningImage(t.Context(), func(io.Writer) error { return nil }, func(delta io.Reader) error {
		_, limited = delta.(stream).resp.Request.Context().Deadline()
		return nil
	})
	if err != nil || !limited {
		t.Errorf("deadline %v, error %v", limited, err)
	}
}

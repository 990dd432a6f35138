package addons

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

// longHistory serves ten revisions of a release, each as large as a Secret can be.
type longHistory struct{}

func (longHistory) RoundTrip(*http.Request) (*http.Response, error) {
	const revision = `{"metadata": {"labels": {"status": %q}}, "data": {"release": %q}}`
	data, w := strings.Repeat("A", 1<<20), httptest.NewRecorder()
	fmt.Fprintf(w, `{"items": [%s`+revision+`]}`, strings.Repeat(fmt.Sprintf(revision+",", "superseded", data), 9), "deployed", data)
	return w.Result(), nil
}

func TestALargeReleaseIsFoundDeployed(t *testing.T) {
	c := newCluster(t)
	c.API = kube.NewClient("api", longHistory{})
	if err := c.installChart(t.Context(), manifests.Addon{}, false); err != nil || len(c.done) > 0 {
		t.Errorf("ran %q, error %v", c.done, err)
	}
}

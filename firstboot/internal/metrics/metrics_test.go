package metrics

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

func textOf(f Figures) string {
	var text strings.Builder
	f.write(&text)
	return text.String()
}

func TestText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := textOf(Figures{
			Status: nodeapi.Status{
				Ready: true, LastChange: &nodeapi.Change{Failure: "the kubelet failed"},
				Slots: &nodeapi.Slots{Running: nodeapi.Slot{RootHash: "b"}, Idle: nodeapi.Slot{RootHash: "a"}, CanRollBack: true},
			},
			Steps:        map[string]time.Duration{"join": 1500 * time.Millisecond, "a\"\\\n": time.Second},
			Certificates: []nodeapi.Expiry{{Name: "/ca.crt", NotAfter: time.Unix(2e9, 0)}},
			Snapshot:     time.Now().Add(-time.Minute),
		})
		for _, want := range []string{
			"# TYPE imgctl_ready gauge\nimgctl_ready 1",
			`imgctl_step_duration_seconds{step="a\"\\\n"} 1` + "\n" + `imgctl_step_duration_seconds{step="join"} 1.5`,
			`imgctl_certificate_expiry_timestamp_seconds{path="/ca.crt"} 2000000000`,
			"imgctl_change_in_progress 0", "imgctl_last_change_failed 1", "imgctl_etcd_snapshot_age_seconds 60",
			`imgctl_slot_info{slot="idle",state="previous",root_hash="a"} 1`,
			`imgctl_slot_info{slot="running",state="confirmed",root_hash="b"} 1`,
		} {
			if !strings.Contains(got, "\n"+want+"\n") {
				t.Errorf("no %q in:\n%s", want, got)
			}
		}
	})
}

func TestWhatANodeLacksHasNoGauge(t *testing.T) {
	if got := textOf(Figures{}); strings.Count(got, "# TYPE") != 3 || strings.Count(got, " 0\n") != 3 {
		t.Errorf("got:\n%s", got)
	}
}

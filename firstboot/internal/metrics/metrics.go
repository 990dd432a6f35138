// Package metrics serves a node's figures in Prometheus' text format. Its client library and protobuf
// would be a lot to keep in memory for a few gauges.
package metrics

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Port is where every node serves /metrics, over plain HTTP and to anyone.
const Port = 7446

// maxConnections keeps callers, who prove nothing, from taking the daemon's memory.
const maxConnections = 4

// Figures is what a node shows.
type Figures struct {
	Status       nodeapi.Status
	Steps        map[string]time.Duration
	Certificates []nodeapi.Expiry
	// Snapshot is when the newest was taken, or zero.
	Snapshot time.Time
}

// Serve serves until ctx ends.
func Serve(ctx context.Context, listener net.Listener, gather func(context.Context) Figures) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		gather(r.Context()).write(w)
	})
	server := &http.Server{Handler: mux, MaxHeaderBytes: 4 << 10, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
	server.SetKeepAlivesEnabled(false)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.Serve(netutil.LimitListener(listener, maxConnections)) // The node works without.
}

// samples maps the labels of each of a gauge's samples to its value.
type samples map[string]float64

func (f Figures) write(w io.Writer) {
	gauge := func(name, help string, values samples) {
		if len(values) > 0 {
			fmt.Fprintf(w, "# HELP imgctl_%s %s\n# TYPE imgctl_%[1]s gauge\n", name, help)
		}
		for _, labels := range slices.Sorted(maps.Keys(values)) {
			fmt.Fprintf(w, "imgctl_%s%s %s\n", name, labels, strconv.FormatFloat(values[labels], 'f', -1, 64))
		}
	}
	steps, ends, last := samples{}, samples{}, f.Status.LastChange
	for step, took := range f.Steps {
		steps[labels("step", step)] = took.Seconds()
	}
	for _, cert := range f.Certificates {
		ends[labels("path", cert.Name)] = float64(cert.NotAfter.Unix())
	}
	gauge("ready", "Whether every step has passed, and no change is under way.", truth(f.Status.Ready))
	gauge("step_duration_seconds", "How long each step took when it first passed since firstbootd started.", steps)
	gauge("certificate_expiry_timestamp_seconds", "When each Kubernetes certificate ends.", ends)
	gauge("change_in_progress", "Whether new settings or a new slot are on trial.", truth(f.Status.Changing != nil))
	gauge("last_change_failed", "Whether the last change was given up.", truth(last != nil && last.Failure != ""))
	if !f.Snapshot.IsZero() {
		gauge("etcd_snapshot_age_seconds", "The age of the newest snapshot on this control plane.", samples{"": time.Since(f.Snapshot).Seconds()})
	}
	if slots := f.Status.Slots; slots != nil {
		gauge("slot_info", "The image in each slot, and its state.", slotSamples(*slots, f.Status.Changing))
	}
}

func slotSamples(slots nodeapi.Slots, change *nodeapi.Change) samples {
	running, idle := "confirmed", "staged"
	if change != nil && (change.Kind == nodeapi.ChangeBoot || change.Kind == nodeapi.ChangeRollback) {
		running = "switching"
	}
	switch {
	case slots.Idle.RootHash == "":
		idle = "empty"
	case slots.CanRollBack:
		idle = "previous"
	}
	of := func(slot, state string, image nodeapi.Slot) string {
		return labels("slot", slot, "state", state, "root_hash", image.RootHash)
	}
	return samples{of("running", running, slots.Running): 1, of("idle", idle, slots.Idle): 1}
}

func truth(holds bool) samples {
	if holds {
		return samples{"": 1}
	}
	return samples{"": 0}
}

var escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace

// labels takes names and values in turn.
func labels(pairs ...string) string {
	var texts []string
	for pair := range slices.Chunk(pairs, 2) {
		texts = append(texts, pair[0]+`="`+escape(pair[1])+`"`)
	}
	return "{" + strings.Join(texts, ",") + "}"
}

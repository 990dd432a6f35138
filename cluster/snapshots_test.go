package cluster

import (
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func TestSnapshots(t *testing.T) {
	with := func(text string) string { return "components: {etcd: {snapshots: {" + text + "}}}" }
	for text, want := range map[string]string{
		"every: 360m, keep: 8": `{}`, "every: never": `{"off":true}`, "every: 1m, keep: 1": `{"every":60000000000,"keep":1}`,
	} {
		wantJSON(t, resolved(t, anyControlPlane, with(text)).Snapshots, want)
		wantJSON(t, resolved(t, Selector{Role: nodeconfig.Worker}, with(text)).Snapshots, `{}`)
	}
	wantOneFault(t, map[string]string{
		with("every: 59s"): "1m or more", with("every: 1d"): "must be a duration", with("keep: 0"): "must be 1 or more",
	})
}

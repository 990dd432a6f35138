package cli

import (
	"context"
	"strings"
	"testing"
)

func TestAnInterruptionKeepsAnErrorThatSaysMore(t *testing.T) {
	newFakeCluster(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for line, want := range map[string]string{"etcd members": "", "validate -f absent.yaml": "absent.yaml"} {
		var stderr strings.Builder
		exit := Run(ctx, strings.Fields(line), t.Output(), &stderr)
		before, interrupted := strings.CutSuffix(stderr.String(), "imgctl: interrupted\n")
		if exit != exitFailure || !interrupted || !strings.Contains(before, want) || want == "" && before != "" {
			t.Errorf("%s: exit %d:\n%s", line, exit, &stderr)
		}
	}
}

package cli

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"
)

// Package cluster cannot import the defaults of package manifests, so it repeats them.
func TestValidateKnowsTheRenderedLeaderElectionPeriods(t *testing.T) {
	set := func(flag string, period time.Duration) {
		args := fmt.Sprintf("{args: {leader-elect-%s: %s}}", flag, period)
		enterFolderToRender(t, "components: {scheduler: "+args+", controllerManager: "+args+"}\n")
	}
	rendered := func() map[string]time.Duration {
		expectExit(t, 0, renderCall)
		data, err := os.ReadFile("out/etc/imgctl/generated/kubeadm.yaml")
		if err != nil {
			t.Fatal(err)
		}
		periods := map[string]time.Duration{}
		for _, match := range regexp.MustCompile(`leader-elect-(\S+)\s+value: (\S+)`).FindAllStringSubmatch(string(data), -1) {
			if periods[match[1]], err = time.ParseDuration(match[2]); err != nil {
				t.Fatal(err)
			}
		}
		return periods
	}
	enterFolderToRender(t, "")
	defaults := rendered()
	for flag, limit := range map[string]time.Duration{"renew-deadline": defaults["lease-duration"], "retry-period": defaults["renew-deadline"] * 5 / 6} {
		set(flag, limit-time.Millisecond)
		expectExit(t, 0, "validate")
		set(flag, limit)
		expectExit(t, 2, "validate")
	}
	for flag, want := range map[string]int{"lease-duration": 1, "renew-deadline": 2} {
		set(flag, 11*time.Second)
		if periods := rendered(); len(periods) != want {
			t.Errorf("%s leaves %v, but validation counts on the program's own shorter periods", flag, periods)
		}
	}
}

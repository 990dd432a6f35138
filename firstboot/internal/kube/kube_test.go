package kube

import (
	"encoding/json"
	"testing"
)

func decode[T any](t *testing.T, text string) (object T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestReadyFromBeforeARebootDoesNotCount(t *testing.T) {
	node := decode[Node](t, `{"status": {"nodeInfo": {"bootID": "old"}, "conditions": [{"type": "DiskPressure", "status": "False"}, {"type": "Ready", "status": "True"}]}}`)
	if node.NotReady("old") != "" || node.NotReady("new") == "" {
		t.Errorf("got %q and %q", node.NotReady("old"), node.NotReady("new"))
	}
}

func TestPodTrouble(t *testing.T) {
	for status, want := range map[string]string{
		`{}`: "p has not started",
		`{"containerStatuses": [{"name": "c", "ready": true}]}`:                                                               "",
		`{"initContainerStatuses": [{"name": "i", "state": {"running": {}}}], "containerStatuses": [{"name": "c"}]}`:          "p/i is starting",
		`{"containerStatuses": [{"name": "c", "lastState": {"terminated": {"exitCode": 1, "message": "no device\n"}}}]}`:      "p/c exited with 1: no device",
		`{"containerStatuses": [{"name": "c", "state": {"waiting": {"reason": "ErrImagePull", "message": "no such host"}}}]}`: "p/c is in ErrImagePull: no such host",
	} {
		if got := decode[Pod](t, `{"metadata": {"name": "p"}, "status": `+status+`}`).Trouble(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestReasonNamesTheFirstFailedHealthCheck(t *testing.T) {
	if got := reason([]byte("[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed\n")); got != "etcd failed" {
		t.Errorf("got %q", got)
	}
}

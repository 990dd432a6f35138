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

func TestWorkloadIsBehindUntilOnlyNewPodsRun(t *testing.T) {
	for fields, behind := range map[string]bool{
		`"spec": {"replicas": 2}, "status": {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}`: false,
		`"spec": {"replicas": 2}, "status": {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}`: true,
		`"spec": {"replicas": 2}, "status": {"observedGeneration": 2, "replicas": 3, "updatedReplicas": 2, "availableReplicas": 2}`: true,
		`"status": {"observedGeneration": 2, "desiredNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 3}`:       false,
		`"status": {"observedGeneration": 2, "desiredNumberScheduled": 3, "updatedNumberScheduled": 2, "numberAvailable": 3}`:       true,
		`"status": {"observedGeneration": 2, "desiredNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 2}`:       true,
		`"status": {"observedGeneration": 2}`: false,
	} {
		if got := decode[Workload](t, `{"metadata": {"name": "w", "generation": 2}, `+fields+`}`).Behind(); (got != "") != behind {
			t.Errorf("%s: got %q", fields, got)
		}
	}
}

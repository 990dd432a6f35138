//go:build e2e

package test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// labImage is one of several builds of a profile that extends a shipped one.
type labImage string

func (i labImage) dir() string     { return filepath.Join(workDir+"-lab", string(i)) }
func (i labImage) profile() string { return filepath.Join(i.dir(), "lab.yaml") }

func (i labImage) write(t testing.TB, name, text string) {
	must(t, os.MkdirAll(i.dir(), 0o755))
	must(t, os.WriteFile(filepath.Join(i.dir(), name), []byte(text), 0o644))
}

// build extends the profile that boots fastest.
func (i labImage) build(t *testing.T, formats, settings string) {
	i.buildOn(t, "flannel", formats, settings)
}

func (i labImage) describe(t testing.TB, base, settings string) {
	i.write(t, "lab.yaml", "apiVersion: imgctl/v1\nkind: Profile\nname: lab\nextends: "+base+"\n"+settings)
}

func (i labImage) buildOn(t *testing.T, base, formats, settings string, flags ...string) {
	i.describe(t, base, settings)
	imgctl(t, append([]string{"build", "--profile", i.profile(), "--format", formats, "-o", i.dir()}, flags...)...)
}

// lab is a fleet with a workload, which keeps data in a Secret and on its node's disk.
type lab struct {
	*fleet
	data string
}

const workload = `{apiVersion: v1, kind: List, items: [
{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {data: %[1]s}},
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app}, spec: {maxUnavailable: %[4]d, selector: {matchLabels: {app: app}}}},
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}}, template: {metadata: {labels: {app: app}}, spec: {
  nodeSelector: {kubernetes.io/hostname: %[2]s}, terminationGracePeriodSeconds: 1, securityContext: {runAsUser: 0},
  volumes: [{name: data, hostPath: {path: /var/lib/app, type: DirectoryOrCreate}}],
  containers: [{name: app, image: "%[3]s", command: [sleep, "99999999"], volumeMounts: [{name: data, mountPath: /data}]}]}}}}]}`

// bootLab gives a node that is alone a budget that it could never meet.
func bootLab(t *testing.T, workers int, from labImage, equip ...equipment) lab {
	raiseLoopback(t)
	image := readBuilt(t, from.dir())
	l := lab{bootFleet(t, workers, image, from.profile(), equip...), "data-" + rand.Text()}
	objects := fmt.Sprintf(workload, l.data, l.Members[workers].Hostname, image.Image.Containers["probe"].Reference(), workers)
	l.shell(l.Members[0], "echo '"+strings.ReplaceAll(objects, "\n", " ")+"' | sed '1i ---' | kubectl create --validate=false --filename -")
	l.inApp("sh -c 'echo " + l.data + " >/data/file'")
	l.shell(l.Members[workers], "sync")
	return l
}

func (l lab) inApp(command string) string {
	return l.shell(l.Members[0], "until kubectl exec deployment/app -- "+command+"; do sleep 3; done")
}

// stage runs a part that later ones build on, and then wants every node ready and the data as it was.
func (l lab) stage(name string, run func()) {
	l.resetLimit()
	start := time.Now()
	l.t.Log("=== " + name)
	run()
	for _, m := range l.Members {
		must(l.t, m.WaitReady(l.ctx))
	}
	if got := l.inApp("cat /data/file") + l.shell(l.Members[0], "kubectl get secret app -o 'jsonpath={.data.data}' | base64 -d"); strings.Count(got, l.data) != 2 {
		l.t.Errorf("the workload has %q, want %s twice", got, l.data)
	}
	if l.t.Logf("=== %s: took %s", name, time.Since(start).Round(time.Second)); l.t.Failed() {
		l.t.FailNow()
	}
}

func (l lab) command(args ...string) *exec.Cmd {
	args = append(args, "-f", l.clusterFile)
	for _, m := range l.Members {
		args = append(args, "--address", m.API())
	}
	return command(l.t, args...)
}

func (l lab) order(args ...string) string {
	l.t.Helper()
	text, err := output(l.t, l.command(args...))
	if err != nil {
		l.t.Fatalf("imgctl %s: %v", args[0], err)
	}
	return text
}

func (l lab) refused(args ...string) string {
	l.t.Helper()
	text, err := output(l.t, l.command(args...))
	if err == nil {
		l.t.Fatalf("imgctl %s did not fail", args[0])
	}
	return text
}

// edit replaces what a pattern matches in the cluster file.
func (l lab) edit(pattern, text string) {
	old, err := os.ReadFile(l.clusterFile)
	must(l.t, err)
	must(l.t, os.WriteFile(l.clusterFile, regexp.MustCompile(pattern).ReplaceAllLiteral(old, []byte(text)), 0o644))
}

func (l lab) slots(m *localcluster.Member) nodeapi.Slots {
	_, operator, err := localcluster.Credentials(l.clusterFile)
	must(l.t, err)
	status, err := nodeapi.NewClient(m.API(), operator).Status(l.ctx)
	must(l.t, err)
	return *status.Slots
}

// wantRunning goes by what the kernel was started with, as well as by the node's word.
func (l lab) wantRunning(m *localcluster.Member, image labImage) imagemeta.Image {
	l.t.Helper()
	built := readBuilt(l.t, image.dir())
	if slots := l.slots(m); slots.Running.RootHash != built.RootHash || !strings.Contains(l.shell(m, "cat /proc/cmdline"), built.RootHash) {
		l.t.Fatalf("%s does not run the image %s: %+v", m.Hostname, image, slots)
	}
	return built.Image
}

//go:build e2e

package test

import (
	"testing"
	"time"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/vm"
	"github.com/imgctl/imgctl/profiles"
)

func TestARM64BecomesReady(t *testing.T) {
	dir := workDir + "-arm64"
	imgctl(t, "build", "--profile", "flannel", "--arch", "arm64", "--format", "qcow2,iso,pxe", "-o", dir)
	image := readBuilt(t, dir)
	imgctl(t, "verify", image.path("qcow2"))
	profile, err := profiles.Load("flannel")
	must(t, err)
	profile.Arch = "arm64"
	b, err := builder.New(builder.Options{Progress: t.Output()})
	must(t, err)
	tools, err := b.Tools(t.Context(), profile, builder.VMTools)
	must(t, err)

	m := newMachine(t, image.path("qcow2"))
	m.startCluster("flannel")
	m.host, m.limit = vm.ARMHostIn(tools), time.Hour
	m.boot()
	m.awaitReady()
	wantText(t, m.shell("uname -m; kubectl get --raw /readyz; kubectl get node cp1 -o 'jsonpath={.status.nodeInfo.architecture}'"), "aarch64", "okarm64")
}

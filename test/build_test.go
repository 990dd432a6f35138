//go:build e2e

package test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// Go's own cache is shared with the first build, as compiling twice would take too long.
func TestBuildIsReproducibleDespiteInterruptionAndCompany(t *testing.T) {
	want, err := os.ReadFile(filepath.Join(shippedImage(t).dir, "SHA256SUMS"))
	must(t, err)
	cache := filepath.Join(t.TempDir(), "another cache's folder")
	build := func(dir string) *exec.Cmd {
		cmd := command(t, "build", "--profile", profileName, "--format", "qcow2,raw")
		cmd.Args = append([]string{"sh", "-c", `umask 077 && exec "$@"`, "sh"}, cmd.Args...)
		cmd.Path, cmd.Dir = "/bin/sh", dir
		cmd.Env = append(os.Environ(), "IMGCTL_CACHE="+cache, "TZ=Asia/Kathmandu", "SOURCE_DATE_EPOCH=1", "GOFLAGS=-tags=other", "GOAMD64=v3")
		return cmd
	}
	dirs := []string{t.TempDir(), t.TempDir()}
	for _, stop := range []struct {
		after  string
		signal os.Signal
	}{{"Download", os.Kill}, {"Compile firstbootd", os.Interrupt}, {"Make the initrd", os.Interrupt}} {
		cmd := build(dirs[0])
		progress, err := cmd.StderrPipe()
		must(t, err)
		must(t, cmd.Start())
		for lines := bufio.NewScanner(progress); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), stop.after) {
				// The line reports a step's end. This lets the next one begin to write.
				time.Sleep(300 * time.Millisecond)
				_ = cmd.Process.Signal(stop.signal)
			}
		}
		left, _ := filepath.Glob(dirs[0] + "/out/[^.]*")
		if err := cmd.Wait(); err == nil || len(left) > 0 {
			t.Fatalf("%s after %s: error %v, output %v", stop.signal, stop.after, err, left)
		}
	}
	var builds sync.WaitGroup
	for _, dir := range dirs {
		builds.Go(func() {
			log, err := build(dir).CombinedOutput()
			if got, _ := os.ReadFile(dir + "/out/SHA256SUMS"); string(got) != string(want) {
				t.Errorf("error %v, sums:\n%s\nwant:\n%s\n%s", err, got, want, log)
			}
		})
	}
	builds.Wait()
}

func TestAlteredLockStopsTheBuild(t *testing.T) {
	shippedImage(t)
	const otherSum = "${1}h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	for name, c := range map[string]struct{ pattern, replacement string }{
		"root's package":      {`(?s)("crun": \{.*?"sha256": ")\w{8}`, "${1}00000000"},
		"container's package": {`(?s)("clang-19": \{.*?"sha256": ")\w{8}`, "${1}00000000"},
		"module":              {`("go.etcd.io/bbolt v[\d.]+ )h1:[^"]+`, otherSum},
		"toolchain":           {`("linux-amd64": ")h1:[^"]+`, otherSum},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newCluster(t)
			lock, err := os.ReadFile(dir + "/profile.lock")
			must(t, err)
			must(t, os.WriteFile(dir+"/profile.lock", regexp.MustCompile(c.pattern).ReplaceAll(lock, []byte(c.replacement)), 0o644))
			text, err := output(t, command(t, "build", "-f", dir+"/cluster.yaml", "-o", dir+"/out"))
			if left, _ := os.ReadDir(dir + "/out"); err == nil || len(left) > 0 {
				t.Errorf("error %v, output %v", err, left)
			}
			// The catalog depends on the root's pins, so that shows first. Its cure must not accept the pin.
			if name == "root's package" {
				wantText(t, text, "is stale", "imgctl lock")
				if text, err = output(t, command(t, "lock", "--profile", dir+"/profile.yaml")); err == nil {
					t.Error("the lock was mended around the altered pin")
				}
			}
			wantText(t, text, "digest mismatch", "estore the lock")
		})
	}
}

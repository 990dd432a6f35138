package images

import (
	"os/exec"
	"testing"
)

// ./... passes over _programs. These import only the standard library, so they need no lock.
func TestOwnPrograms(t *testing.T) {
	if _, err := Files.ReadDir("_programs"); err != nil {
		t.Fatal(err) // Using Files ties the cached result to their source.
	}
	out, err := exec.CommandContext(t.Context(), "go", "test", "./_programs/flannel-cni", "./_programs/flannel-start", "./_programs/json-positions").CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

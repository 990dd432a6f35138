package output

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

func noDocuments(imagemeta.Manifest) ([]Document, error) { return nil, nil }

func image(text string, failure error) func(string) (imagemeta.Manifest, error) {
	return func(staging string) (imagemeta.Manifest, error) {
		file := imagemeta.File{Name: "a.raw", Format: "raw", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
		return imagemeta.Manifest{Files: []imagemeta.File{file}}, errors.Join(os.WriteFile(filepath.Join(staging, file.Name), []byte(text), 0o644), failure)
	}
}

func published(t *testing.T) (*Folder, *cache.Cache) {
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	folder, err := Open(t.Context(), t.TempDir(), store, nil)
	if err == nil {
		_, err = folder.Publish("inputs", image("first", nil), noDocuments)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Close() })
	return folder, store
}

func TestFailedBuildLeavesTheLastOutputWhole(t *testing.T) {
	folder, _ := published(t)
	if _, err := folder.Publish("other", image("half", context.Canceled), noDocuments); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v", err)
	}
	t.Chdir(folder.dir)
	if got := disktest.Run(t, "sha256sum", "--check", "--strict", imagemeta.ChecksumsName); got != "a.raw: OK\nmanifest.json: OK\n" {
		t.Errorf("sha256sum says %q", got)
	}
	if entries, _ := os.ReadDir("."); len(entries) != 3 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestCurrentNeedsSameInputsFormatsAndFiles(t *testing.T) {
	folder, _ := published(t)
	current := func(inputs string, formats ...string) bool { _, ok := folder.Current(inputs, formats); return ok }
	if !current("inputs", "raw") || current("other", "raw") || current("inputs", "raw", "qcow2") {
		t.Error("inputs or formats are misjudged")
	}
	if err := os.WriteFile(filepath.Join(folder.dir, "a.raw"), []byte("booted since"), 0o644); err != nil || current("inputs", "raw") {
		t.Errorf("a changed image counts as current (%v)", err)
	}
}

func TestOtherFormatsStayListedOnlyForTheSameImage(t *testing.T) {
	for rootHash, listed := range map[string]bool{"": true, "newer": false} {
		folder, _ := published(t)
		warned := false
		folder.note = func(string) { warned = true }
		manifest, err := folder.Publish("inputs", func(staging string) (imagemeta.Manifest, error) {
			return imagemeta.Manifest{RootHash: rootHash, Files: []imagemeta.File{{Name: "a.qcow2", Format: "qcow2"}}},
				os.WriteFile(filepath.Join(staging, "a.qcow2"), nil, 0o644)
		}, noDocuments)
		if _, ok := manifest.File("raw"); err != nil || ok != listed || warned == listed {
			t.Errorf("root hash %q: listed %v, warned %v, error %v", rootHash, ok, warned, err)
		}
	}
}

func TestSecondBuildWaitsForTheFolder(t *testing.T) {
	folder, store := published(t)
	waited := false
	second, err := Open(t.Context(), folder.dir, store, func(string) { waited = folder.Close() == nil })
	if err != nil || !waited || second.Close() != nil {
		t.Errorf("waited: %v, error %v", waited, err)
	}
}

// addPXE publishes a format of two files beside the raw image.
func addPXE(t *testing.T, folder *Folder, inputs string) {
	_, err := folder.Publish(inputs, func(staging string) (imagemeta.Manifest, error) {
		files := []imagemeta.File{{Name: "a.efi", Format: "pxe", Part: "uki"}, {Name: "a.root", Format: "pxe", Part: "root"}}
		return imagemeta.Manifest{InstallerArgs: []string{"quiet"}, Files: files},
			errors.Join(os.WriteFile(filepath.Join(staging, "a.efi"), nil, 0o644), os.WriteFile(filepath.Join(staging, "a.root"), nil, 0o644))
	}, noDocuments)
	if err != nil {
		t.Fatal(err)
	}
}

func TestFormatOfSeveralFilesStaysWholeOrNotAtAll(t *testing.T) {
	for _, whole := range []bool{true, false} {
		folder, _ := published(t)
		addPXE(t, folder, "inputs")
		wantLacking, wantFiles, wantArgs := []string{"iso"}, 3, 1
		if !whole {
			wantLacking, wantFiles, wantArgs = []string{"iso", "pxe"}, 1, 0
			if err := os.Remove(filepath.Join(folder.dir, "a.root")); err != nil {
				t.Fatal(err)
			}
		}
		if got := folder.Lacking("inputs", []string{"iso", "pxe", "raw"}); !slices.Equal(got, wantLacking) {
			t.Errorf("%v lack, want %v", got, wantLacking)
		}
		manifest, err := folder.Publish("inputs", image("again", nil), noDocuments)
		if err != nil || len(manifest.Files) != wantFiles || len(manifest.InstallerArgs) != wantArgs {
			t.Errorf("whole %v: %+v, error %v", whole, manifest, err)
		}
	}
}

// Other kernel arguments give another image with the same root hash.
func TestFormatFromOtherInputsIsNotListed(t *testing.T) {
	folder, _ := published(t)
	warned := false
	folder.note = func(string) { warned = true }
	addPXE(t, folder, "newer")
	manifest, current := folder.Current("newer", []string{"pxe"})
	_, listed := manifest.File("raw")
	if lacking := folder.Lacking("newer", []string{"pxe", "raw"}); !current || listed || !warned || !slices.Equal(lacking, []string{"raw"}) {
		t.Errorf("current %v, listed %v, warned %v, lacking %v", current, listed, warned, lacking)
	}
}

func TestAnotherArchitecturesImageIsNotCalledOutdated(t *testing.T) {
	folder, _ := published(t)
	folder.note = func(text string) { t.Error(text) }
	_, err := folder.Publish("other", func(staging string) (imagemeta.Manifest, error) {
		return imagemeta.Manifest{Image: imagemeta.Image{Arch: "arm64"}, Files: []imagemeta.File{{Name: "b.qcow2", Format: "qcow2"}}},
			os.WriteFile(filepath.Join(staging, "b.qcow2"), nil, 0o644)
	}, noDocuments)
	if err != nil {
		t.Fatal(err)
	}
}

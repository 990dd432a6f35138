package slots

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/verity"
)

// counter ends a UKI's name. systemd-boot starts the highest generation that has tries left.
type counter string

const (
	good    counter = ""
	oneTry  counter = "+1"
	noTries counter = "+0"
)

// entry is an image's UKI on the ESP, and GRUB's script of the same name.
type entry struct {
	generation int
	// id is the start of the root hash.
	id      string
	counter counter
}

var (
	ukiName    = regexp.MustCompile(`^imgctl_(\d{1,9})_([0-9a-f]{16})(\+\d+(?:-\d+)?)?\.efi$`)
	errNoEntry = errors.New("the EFI system partition has no kernel")
)

func idOf(hash verity.Digest) string { return hash.String()[:16] }

func (e entry) name() string   { return fmt.Sprintf("imgctl_%d_%s", e.generation, e.id) }
func (e entry) uki() string    { return ukiDir + "/" + e.name() + string(e.counter) + ".efi" }
func (e entry) script() string { return espDir + "/" + grubcfg.EntryPath(e.name()) }

// findEntry takes the largest file, in case a power cut in a rename left an empty twin.
func (d *Disk) findEntry(hash verity.Digest) (found entry, err error) {
	files, err := os.ReadDir(d.root.Path(ukiDir))
	if err != nil {
		return entry{}, err
	}
	var largest int64
	for _, file := range files {
		match := ukiName.FindStringSubmatch(file.Name())
		if match == nil || match[2] != idOf(hash) {
			continue
		}
		if info, err := file.Info(); err == nil && info.Size() > largest {
			generation, _ := strconv.Atoi(match[1]) // The pattern allows no fault.
			found, largest = entry{generation, match[2], counter(match[3])}, info.Size()
		}
	}
	if largest == 0 {
		return entry{}, fmt.Errorf("%w for the image %s", errNoEntry, idOf(hash))
	}
	return found, nil
}

func (d *Disk) setCounter(e entry, c counter) error {
	return d.rename(e.uki(), entry{e.generation, e.id, c}.uki())
}

// writeScript has GRUB know the entry under the name that another has, or is about to get.
func (d *Disk) writeScript(e, as entry) error {
	uki, err := os.Open(d.root.Path(e.uki()))
	if err != nil {
		return err
	}
	defer func() { _ = uki.Close() }()
	script, err := grubcfg.Entry(as.name(), uki)
	if err != nil {
		return fmt.Errorf("%s: %w", e.uki(), err)
	}
	if have, _ := d.root.ReadFile(as.script()); string(have) == script {
		return nil
	}
	return d.create(as.script(), func(f *os.File) error {
		_, err := f.WriteString(script)
		return err
	})
}

// removeExcept removes the files in a folder of the ESP that match a pattern, but for those of one image.
func (d *Disk) removeExcept(id, dir, pattern string) error {
	files, err := os.ReadDir(d.root.Path(dir))
	if err != nil {
		return err
	}
	for _, file := range files {
		if match, _ := filepath.Match(pattern, file.Name()); match && !strings.Contains(file.Name(), "_"+id) {
			if err := d.root.Remove(dir + "/" + file.Name()); err != nil {
				return err
			}
		}
	}
	return d.root.SyncDir(dir)
}

func (d *Disk) removeOtherScripts() error {
	return d.removeExcept(idOf(d.hash), grubDir, "imgctl_*.cfg")
}

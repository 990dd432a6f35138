package diskimage

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/uki"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/invalid"
)

const (
	// imageSection carries the Image document. The stub ignores sections that it does not know.
	imageSection       = ".imgctl"
	ingredientsSection = ".holds"
	unameSection       = ".uname"
)

func (s Spec) assembleUKI(root verity.Digest) ([]byte, error) {
	document, imageErr := json.Marshal(s.Image)
	ingredients, ingredientsErr := json.Marshal(s.Ingredients)
	if err := errors.Join(imageErr, ingredientsErr); err != nil {
		return nil, err
	}
	image, err := s.UKI(s.commandLine(root), s.Initrd,
		uki.Section{Name: imageSection, Data: document}, uki.Section{Name: ingredientsSection, Data: ingredients})
	if size := int64(len(image)); size > bootdisk.MaxUKISize {
		return nil, invalid.Errorf("the kernel and initrd take %d MiB and the EFI system partition has %d MiB for each slot: put less in the initrd",
			size/disk.MiB, bootdisk.MaxUKISize/disk.MiB)
	}
	return image, err
}

// UKI joins the image's kernel with a command line and an initrd, and signs the result.
func (s Spec) UKI(commandLine string, initrd []byte, more ...uki.Section) ([]byte, error) {
	image, err := uki.Assemble(s.Stub, slices.Concat([]uki.Section{
		{Name: ".osrel", Data: s.OSRelease},
		{Name: uki.CmdlineSection, Data: []byte(commandLine)},
		{Name: unameSection, Data: []byte(s.KernelRelease)},
	}, more, bootdisk.EnrolmentSections(s.Keys.Enrolment), []uki.Section{
		{Name: uki.InitrdSection, Data: initrd},
		// Last, because a kernel that runs in place uses the memory after its own end.
		{Name: uki.LinuxSection, Data: s.Kernel},
	}))
	if err != nil {
		return nil, err
	}
	return s.Keys.Sign(image)
}

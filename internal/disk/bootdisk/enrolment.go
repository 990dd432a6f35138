package bootdisk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/internal/disk/esp"
	"github.com/imgctl/imgctl/internal/disk/uki"
)

const (
	// enrolmentSection travels in the UKI, so that the root file's format is the same for a signed image.
	enrolmentSection = ".enrol"
	// keysDir is where systemd-boot finds keys for firmware that is in setup mode.
	keysDir = "loader/keys/auto/"
)

// EnrolmentSections returns what a UKI needs to carry files that enrol Secure Boot keys.
func EnrolmentSections(files map[string][]byte) []uki.Section {
	if len(files) == 0 {
		return nil
	}
	data, _ := json.Marshal(files) // Bytes always encode.
	return []uki.Section{{Name: enrolmentSection, Data: data}}
}

// EnrolmentFiles returns those that a UKI carries, at their paths on an ESP.
func EnrolmentFiles(image []byte) (found []esp.File, err error) {
	data, err := uki.ReadText(bytes.NewReader(image), enrolmentSection)
	if errors.Is(err, uki.NoSection(enrolmentSection)) {
		return nil, nil // The image is unsigned.
	} else if err != nil {
		return nil, err
	}
	var files map[string][]byte
	if err := json.Unmarshal(data, &files); err != nil {
		return nil, fmt.Errorf("section %s: %w", enrolmentSection, err)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		found = append(found, esp.File{Path: keysDir + name, Data: files[name]})
	}
	return found, nil
}

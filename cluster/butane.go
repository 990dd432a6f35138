package cluster

import (
	"io"

	"github.com/imgctl/imgctl/cluster/internal/butane"
)

// ButaneOptions are the settings of TranslateButane.
type ButaneOptions struct {
	// FilesDir is the folder that local paths start from, and cannot leave.
	// Without it, the config can have none.
	FilesDir string
	// Strict makes warnings faults.
	Strict bool
}

// TranslateButane turns a Butane config, which messages call name, into an Ignition config.
// The error lists all faults at once; warnings are returned even with one.
func TranslateButane(name string, source io.Reader, options ButaneOptions) (config []byte, warnings []string, err error) {
	config, found, err := butane.Translate(name, source, butane.Options(options))
	for _, warning := range found {
		warnings = append(warnings, warning.String())
	}
	return config, warnings, err
}

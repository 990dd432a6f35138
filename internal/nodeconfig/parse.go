package nodeconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const cure = "make the config again with `imgctl ignition`, using the release that built this image"

// Parse reads a node config and checks everything that a node relies on. Its errors go to the
// console, so they name fields and never quote the document: it could be any file at all.
func Parse(data []byte) (Config, error) {
	// The header comes first, since another version may give the other fields other types.
	var header struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return Config{}, invalid(describe(err))
	}
	if header.APIVersion != APIVersion || header.Kind != Kind {
		return Config{}, invalid(fmt.Sprintf("it needs apiVersion %s and kind %s", APIVersion, Kind))
	}
	var config Config
	if err := json.Unmarshal(data, &config); err != nil {
		return Config{}, invalid(describe(err))
	}
	var problems []string
	for _, fault := range config.Check() {
		problems = append(problems, fmt.Sprintf("%s: %s", fault.Field, fault.Problem))
	}
	if len(problems) > 0 {
		return Config{}, invalid(strings.Join(problems, ". "))
	}
	return config, nil
}

func invalid(cause string) error {
	return fmt.Errorf("the node config is not valid: %s. To fix it, %s", cause, cure)
}

// describe words a decoding error anew, because the decoder's messages quote their input.
func describe(err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("it is not JSON, or is cut short, at byte %d", syntax.Offset)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return "it is not a JSON object"
		}
		return mismatch.Field + " has the wrong type"
	}
	return "it holds a malformed address, or a range that is not in CIDR notation"
}

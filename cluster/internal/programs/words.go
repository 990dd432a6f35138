package programs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var logFormats = []string{"text", "json"}

// fixedWords adds to a catalog's Words those that no program lists.
var fixedWords = map[string][]string{
	"logging-format":     logFormats,
	"audit-log-format":   {"json", "legacy"},
	"audit-log-mode":     {"batch", "blocking", "blocking-strict"},
	"audit-webhook-mode": {"batch", "blocking", "blocking-strict"},
}

// words checks the value of a flag that takes only certain words.
func (c Checker) words(flag, value string) error {
	known := slices.Concat(c.Accepts.Words[flag], fixedWords[flag])
	if len(known) == 0 || value == "" {
		return nil
	}
	items := []string{value}
	if flag == enablePlugins {
		items = pluginList(items)
	} else if c.Accepts.Flags[flag] == "stringSlice" || flag == "cipher-suites" {
		items = strings.Split(value, ",")
	}
	for _, item := range items {
		switch {
		case slices.Contains(known, item):
		case len(known) < 8:
			return fmt.Errorf("must be %s", strings.Join(known, " or "))
		default:
			return c.unknown("name for this list", item, known)
		}
	}
	return nil
}

// The second form is a password with / or # in it, which a port cannot be taken for.
var urlLogin = regexp.MustCompile(`://([^/?#\s]+|[^/:\s\[]+:[0-9]*[^0-9/?#,\s]\S*)@`)

var errLogin = errors.New("holds a URL with a login, which every user of the node could read; remove the login")

package upstream

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/builder/internal/fetch"
	"github.com/imgctl/imgctl/internal/progress"
)

// sumLine is a digest alone, or a line of sha256sum's.
var sumLine = regexp.MustCompile(`(?m)^([0-9a-fA-F]{64})(?:[ \t]+\*?(\S+))?[ \t\r]*$`)

// PublishedSum returns the SHA-256 that upstream lists for a file, in a checksum file or a Helm repository's index.
func (s Store) PublishedSum(ctx context.Context, list, address string) (string, error) {
	file, _, err := s.Cache.NewBlob(ctx, s.getter(ctx, list, fetch.File{Size: manifestLimit}, new(progress.Step)))
	text, err := readFile(file, err)
	if err != nil {
		return "", explainFile(list, err)
	}
	if sum := findSum(text, path.Base(address)); sum != "" {
		return strings.ToLower(sum), nil
	}
	return "", fmt.Errorf("%s gives no SHA-256 for %s\nCheck that --download-mirror serves upstream's file", list, path.Base(address))
}

func findSum(list []byte, name string) string {
	lines := sumLine.FindAllStringSubmatch(string(list), -1)
	for _, line := range lines {
		if path.Base(line[2]) == name || line[2] == "" && len(lines) == 1 {
			return line[1]
		}
	}
	var index struct {
		Entries map[string][]struct {
			Digest string
			URLs   []string
		}
	}
	_ = yaml.Unmarshal(list, &index) // What is no index has no entries.
	for _, versions := range index.Entries {
		for _, chart := range versions {
			if slices.ContainsFunc(chart.URLs, func(address string) bool { return path.Base(address) == name }) {
				return sumLine.FindString(chart.Digest)
			}
		}
	}
	return ""
}

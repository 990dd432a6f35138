package recipe

import (
	"os"
	"strings"
)

// Expand fills in $version, $number, $major, $minor and $hash in a stamp or a tag.
func Expand(pattern, version, hash string) string {
	number := strings.TrimPrefix(version, "v")
	major, rest, _ := strings.Cut(number, ".")
	minor, _, _ := strings.Cut(rest, ".")
	values := map[string]string{"version": version, "number": number, "major": major, "minor": minor, "hash": hash}
	return os.Expand(pattern, func(name string) string { return values[name] })
}

// Package chartfolder lists the files of a Helm chart's folder.
package chartfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Walk visits each file by its path in the chart. It leaves out what Helm would, because such files
// are often a site's secrets, and what matches a further rule of .helmignore's kind.
func Walk(source string, further []string, visit func(name string) error) error {
	rules, err := os.ReadFile(filepath.Join(source, ".helmignore"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return walk(source, ".", slices.Concat(strings.Split(strings.TrimPrefix(string(rules), "\ufeff"), "\n"), further, []string{".git"}), visit)
}

// walk follows links, as Helm does. The system ends a loop of them with an error.
func walk(source, dir string, ignore []string, visit func(string) error) error {
	entries, err := os.ReadDir(filepath.Join(source, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := os.Stat(filepath.Join(source, name))
		switch {
		case slices.ContainsFunc(ignore, func(rule string) bool { return ignores(rule, name, err == nil && info.IsDir()) }):
			continue
		case err != nil:
		case info.IsDir():
			err = walk(source, name, ignore, visit)
		case info.Mode().IsRegular():
			err = visit(name)
		default:
			err = fmt.Errorf("%s is not a regular file: remove it, or list it in .helmignore", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ignores applies a line of .helmignore. One that starts with ! is left to Helm, for which it never
// brings a file back.
func ignores(rule, name string, isDir bool) bool {
	rule, onlyDirs := strings.CutSuffix(strings.TrimSpace(rule), "/")
	if strings.HasPrefix(rule, "#") || strings.HasPrefix(rule, "!") || onlyDirs && !isDir {
		return false
	}
	if !strings.Contains(rule, "/") {
		name = path.Base(name)
	}
	matches, _ := path.Match(strings.TrimPrefix(rule, "/"), name) // Helm reports a malformed rule.
	return matches
}

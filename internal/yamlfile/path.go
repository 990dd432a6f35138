package yamlfile

import (
	"os"
	"path/filepath"
)

// Locate returns the absolute path that ref means in a file that lies in dir. It follows the links
// in dir first, so that a ref starting with .. leads where it would in the shell's commands.
func Locate(dir, ref string) string {
	if filepath.IsAbs(ref) {
		return filepath.Clean(ref)
	}
	// On either error the path stays as it is, and whoever opens it gives the reason.
	if cwd, err := os.Getwd(); err == nil && !filepath.IsAbs(dir) {
		dir = cwd + string(filepath.Separator) + dir
	}
	if physical, err := filepath.EvalSymlinks(dir); err == nil {
		dir = physical
	}
	return filepath.Join(dir, ref)
}

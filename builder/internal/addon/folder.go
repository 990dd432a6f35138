package addon

import (
	"os"
	"path/filepath"

	"github.com/imgctl/imgctl/internal/chartfolder"
)

func (c *chart) readFolder(source string) error {
	if _, err := os.Stat(filepath.Join(source, "Chart.yaml")); err != nil {
		return errNoChart
	}
	return chartfolder.Walk(source, nil, func(name string) error {
		file, err := os.Open(filepath.Join(source, name))
		if err != nil {
			return err
		}
		defer file.Close()
		return c.add(name, file)
	})
}

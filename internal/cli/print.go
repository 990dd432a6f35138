package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk"
)

func printJSON[T any](out io.Writer, report T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func mib(size int64) string { return fmt.Sprintf("%d MiB", (size+disk.MiB-1)/disk.MiB) }

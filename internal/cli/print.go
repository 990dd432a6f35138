package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/disk"
)

func printJSON[T any](out io.Writer, report T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func mib(size int64) string { return fmt.Sprintf("%d MiB", (size+disk.MiB-1)/disk.MiB) }

// printable escapes text from a file that came from elsewhere, which must not steer the terminal.
func printable(text string) string {
	quoted := strconv.Quote(text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// Manpages writes a manual page for each of imgctl's commands to the folder that it is given.
// SOURCE_DATE_EPOCH dates them.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/imgctl/imgctl/internal/cli"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages DIR")
	}
	root := cli.NewRootCommand()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Source: "imgctl " + imagemeta.Release, Manual: "imgctl manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

func newInspectCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "inspect IMAGE",
		Short:   "Show what a raw, qcow2 or update file holds",
		Example: "  imgctl inspect out/cilium-kpr-amd64.qcow2",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			info, err := builder.Inspect(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), info)
			}
			return printImageInfo(cmd.OutOrStdout(), info)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printImageInfo(out io.Writer, info builder.ImageInfo) error {
	image := info.Image
	var b bytes.Buffer
	fmt.Fprintf(&b, "Profile:\t%s (%s, origin %s)\n", printable(image.Profile), printable(image.Arch), printable(image.Origin))
	// An update file holds a slot's contents, and no disk around them.
	uki := mib(info.UKISize)
	if info.Format == imagemeta.FormatUpdate {
		b.WriteString("Format:\tupdate, for `imgctl upgrade`\n")
	} else {
		firmware := "UEFI"
		if info.BIOS {
			firmware += ", legacy BIOS"
		}
		fmt.Fprintf(&b, "Disk:\t%s, %s, %d-byte sectors\n", info.Format, mib(info.DiskSize), info.SectorSize)
		fmt.Fprintf(&b, "Boots under:\t%s\n", firmware)
		uki = printable(info.UKI) + ", " + uki
	}
	fmt.Fprintf(&b, "Root:\t%s of %s\n", mib(info.RootSize), mib(image.SlotSize))
	fmt.Fprintf(&b, "Root hash:\t%s\n", info.RootHash)
	fmt.Fprintf(&b, "UKI:\t%s\n", uki)
	fmt.Fprintf(&b, "Signed by:\t%s\n", cmp.Or(printable(image.Signer), "nobody"))
	fmt.Fprintf(&b, "Kernel:\t%s\n", printable(info.KernelRelease))
	fmt.Fprintf(&b, "Command line:\t%s\n", printable(info.CommandLine))

	b.WriteString("\nCOMPONENT\tVERSION\n")
	for _, name := range slices.Sorted(maps.Keys(image.Versions)) {
		fmt.Fprintf(&b, "%s\t%s\n", printable(name), printable(image.Versions[name]))
	}
	b.WriteString("\nCONTAINER\tIMAGE\n")
	for _, name := range slices.Sorted(maps.Keys(image.Containers)) {
		fmt.Fprintf(&b, "%s\t%s\n", printable(name), printable(image.Containers[name].Reference()))
	}
	if len(info.Partitions) > 0 {
		b.WriteString("\nPARTITION\tLABEL\tOFFSET\tSIZE\tUUID\n")
	}
	for _, p := range info.Partitions {
		fmt.Fprintf(&b, "%d\t%s\t%s\t%s\t%s\n", p.Number, printable(p.Label), mib(p.Offset), mib(p.Size), p.UUID)
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := b.WriteTo(table); err != nil {
		return err
	}
	return table.Flush()
}

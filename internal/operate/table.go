package operate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
)

func (r Report) json() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // All that it holds came as JSON.
	return append(data, '\n')
}

func (r Report) table() []byte {
	var out bytes.Buffer
	if r.Fault != "" {
		fmt.Fprintf(&out, "FAULT: %s\n\n", r.Fault)
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tADDRESS\tSTEP\tKUBERNETES\tIMAGE\tREVISION\tETCD")
	var notes []string
	for _, row := range r.Nodes {
		cells := row.cells()
		for i, cell := range cells {
			cells[i] = cmp.Or(strings.TrimSpace(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
		for _, note := range row.notes() {
			notes = append(notes, row.label()+": "+note)
		}
	}
	_ = table.Flush() // A buffer takes all.
	if behind := r.notUpgraded(); len(behind) > 0 {
		notes = append(notes, "an upgrade or rollback is half done, as the first control plane runs another image than "+strings.Join(behind, ", ")+"; "+finishOrGoBack)
	}
	for _, warning := range r.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	if len(notes) > 0 {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(notes, "\n"))
	}
	return out.Bytes()
}

func (r Row) cells() []string {
	var image, revision, etcd string
	if status := r.Status; status != nil {
		image, revision = status.Image.Profile+" "+status.Image.Versions["kubernetes"], status.Revision
		if status.Etcd != nil {
			etcd = string(status.Etcd.State)
		}
	}
	return []string{r.Name, r.Role, r.Address, r.step(), r.Kubernetes, image, revision, etcd}
}

func (r Row) step() string {
	switch {
	case r.Status == nil:
		return "No answer"
	case r.Status.Rebooting:
		return "Rebooting"
	case r.Status.Removed:
		return "Removed"
	case r.Status.Ready:
		return "Ready"
	case r.Status.Stuck:
		return "Stuck at " + r.Status.Step.String()
	}
	return r.Status.Step.String()
}

func (r Row) notes() (notes []string) {
	add := func(kind, text string) {
		if text != "" {
			notes = append(notes, kind+text)
		}
	}
	add("", r.Problem)
	if status := r.Status; status != nil {
		add("waiting: ", status.Waiting)
		add("first error: ", status.FirstError)
		if status.LastError != status.FirstError {
			add("last error: ", status.LastError)
		}
		notes = append(notes, changeNotes(*status)...)
	}
	return notes
}

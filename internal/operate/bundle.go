package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/internal/invalid"
)

const bundlesAtOnce = 4

// SupportBundle writes the status and the nodes' own bundles to a new file. No refs means every
// node, and no path a name with the time in it.
func (c *Cluster) SupportBundle(ctx context.Context, refs []string, path string) (err error) {
	path = cmp.Or(path, fmt.Sprintf("support-%s-%s.tar.gz", c.name(), time.Now().UTC().Format("20060102-150405")))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return invalid.Errorf("%s exists, and imgctl never overwrites; name another file with -o", path)
	}
	if err != nil {
		return invalid.Errorf("%w; name another file with -o", err)
	}
	if err := errors.Join(c.writeBundle(ctx, refs, file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	c.resultf("%s", path)
	return nil
}

func (c *Cluster) writeBundle(ctx context.Context, refs []string, w io.Writer) error {
	s, err := c.surveyWith(ctx, refs...)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(s.machines, machine.answered) {
		return s.noMember()
	}
	report := c.report(s)
	parts := partsOf(refs, report)
	out := newArchive(w)
	out.add("status.json", report.json())
	out.add("status.txt", report.table())

	var group errgroup.Group
	group.SetLimit(bundlesAtOnce)
	for _, p := range parts {
		group.Go(func() error {
			err := p.problem
			if err == nil {
				err = c.fetchBundle(ctx, s, p, out)
			}
			if invalid.Is(err) {
				return err
			}
			if err != nil {
				out.add(p.folder+"/INCOMPLETE.txt", []byte(err.Error()+"\n"))
				c.warnf("%s is incomplete: %v", p.folder, err)
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err(), out.close())
}

// part is one node's share of a bundle.
type part struct {
	ref, folder string
	problem     error
}

func partsOf(refs []string, report Report) (parts []part) {
	add := func(ref, name string, problem error) {
		base := "nodes/" + folderName(name)
		folder := base
		for n := 2; slices.ContainsFunc(parts, func(p part) bool { return strings.EqualFold(p.folder, folder) }); n++ {
			folder = fmt.Sprintf("%s-%d", base, n)
		}
		parts = append(parts, part{ref, folder, problem})
	}
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(refs))) {
		add(ref, ref, nil)
	}
	if len(refs) > 0 {
		return parts
	}
	for _, row := range report.Nodes {
		switch {
		case row.Joined:
			add(row.Name, row.Name, nil)
		case row.Status != nil:
			add(row.Address, row.label(), nil)
		default:
			add("", row.label(), errors.New(row.Problem))
		}
	}
	return parts
}

func (c *Cluster) fetchBundle(ctx context.Context, s *survey, p part, out *archive) error {
	m, err := c.locate(ctx, s, p.ref)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(c.call(m).SupportBundle(ctx, writer)) }()
	return out.addAll(p.folder, reader)
}

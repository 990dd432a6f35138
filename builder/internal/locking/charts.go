package locking

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

// lockCharts lists the values of each chart that has a schema, unless a known catalog has that version's.
func (l Locker) lockCharts(ctx context.Context, lock *profiles.Lock, known []profiles.Catalog) error {
	lock.Catalog.Charts = map[string]profiles.Chart{}
	readers := map[string]func() ([]byte, error){}
	for name, component := range l.Book.Sources.Components {
		if component.Schema != "" {
			readers[name] = func() ([]byte, error) {
				toolchain, err := gobuild.Open(ctx, l.Store.Cache, lock.Go)
				if err != nil {
					return nil, err
				}
				return toolchain.ReadFile(ctx, name, lock.Components[name], component.Schema)
			}
		}
	}
	for name, release := range l.Book.Releases {
		if release.Schema != "" {
			readers[name] = func() ([]byte, error) { return l.chartFile(ctx, release.At(lock.Version(name)).Chart, release.Schema) }
		}
	}
	for name, read := range readers {
		version := lock.Version(name)
		if i := slices.IndexFunc(known, func(c profiles.Catalog) bool { return c.Charts[name].Version == version }); i >= 0 {
			lock.Catalog.Charts[name] = known[i].Charts[name]
			continue
		}
		var top schema
		data, err := read()
		if err == nil {
			err = json.Unmarshal(data, &top)
		}
		if err != nil {
			return fmt.Errorf("list the values of %s's chart: %w", name, err)
		}
		chart := profiles.Chart{Version: version, Types: map[string]string{}, Words: map[string][]string{}}
		top.list("", chart)
		lock.Catalog.Charts[name] = chart
	}
	return nil
}

func staleCharts(book *recipe.Book, lock *profiles.Lock) (reasons []string) {
	for _, name := range slices.Sorted(maps.Keys(book.Sources.Components)) {
		if book.Sources.Components[name].Schema != "" && lock.Catalog.Charts[name].Version != lock.Components[name].Version {
			reasons = append(reasons, "its catalog does not list the chart values of the pinned "+name)
		}
	}
	return reasons
}

// schema is the part of a JSON Schema that says what a value may be.
type schema struct {
	Type       json.RawMessage
	Enum       []json.RawMessage
	AnyOf      []schema
	Properties map[string]schema
}

// types returns nothing for a schema that takes any.
func (s schema) types() (all []string) {
	var one string
	if json.Unmarshal(s.Type, &one) == nil {
		return []string{one}
	}
	if json.Unmarshal(s.Type, &all) == nil {
		return all
	}
	for _, choice := range s.AnyOf {
		if len(choice.types()) == 0 {
			return nil
		}
		all = append(all, choice.types()...)
	}
	return all
}

func (s schema) list(prefix string, chart profiles.Chart) {
	for key, value := range s.Properties {
		// A dot would read as a level. Such keys are those of labels, which are the user's to choose.
		if strings.Contains(key, ".") {
			continue
		}
		chart.Types[prefix+key] = strings.Join(value.types(), " ")
		for _, word := range value.Enum {
			chart.Words[prefix+key] = append(chart.Words[prefix+key], strings.Trim(string(word), `"`))
		}
		value.list(prefix+key+".", chart)
	}
}

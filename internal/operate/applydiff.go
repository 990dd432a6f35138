package operate

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// showApply prints each distinct change once, under the nodes that it is for.
func (r *rollout) showApply(plan applyPlan) {
	var changes []string
	headings := map[string][]string{}
	for _, p := range plan.changing() {
		change := describeChange(p.old, p.next)
		if headings[change] == nil {
			changes = append(changes, change)
		}
		headings[change] = append(headings[change], fmt.Sprintf("%s: revision %s -> %s", p.member, manifests.RevisionOf(p.old), manifests.RevisionOf(p.next)))
	}
	for _, change := range changes {
		r.resultf("%s\n%s", strings.Join(headings[change], "\n"), plainText(change))
	}
	for _, p := range plan.nodes {
		if p.skipped != "" {
			r.resultf("%s is skipped: %s", p.member, plainText(p.skipped))
		} else if len(p.kept) > 0 {
			r.resultf("%s keeps its %s: a change of that needs a reinstall, with a new Ignition config and `imgctl node reset`", p.member, plainText(list(p.kept)))
		}
	}
	if plan.unpublished {
		r.resultf("The add-ons, and the settings for machines that join later, are to be brought into line with %s.", r.file.Path)
	}
}

func describeChange(old, next nodeconfig.Settings) string {
	var text strings.Builder
	for line := range strings.Lines(udiff.Unified("node", "file", asYAML(old.Config), asYAML(next.Config))) {
		text.WriteString("  " + line)
	}
	for _, line := range changedSecrets(old.Secrets, next.Secrets) {
		text.WriteString("  " + line + "\n")
	}
	units, pods := manifests.Restarts(old, next)
	text.WriteString("  restarts: " + list(slices.Concat(units, pods)) + "\n")
	return text.String()
}

func asYAML(config nodeconfig.Config) string {
	data, _ := yaml.Marshal(config) // It came from JSON, or is about to become it.
	return string(data)
}

// changedSecrets gives names only, never contents.
func changedSecrets(old, next nodeconfig.Secrets) []string {
	proxies := func(s nodeconfig.Secrets) map[string]nodeconfig.Login {
		logins := map[string]nodeconfig.Login{"http": s.HTTPProxy, "https": s.HTTPSProxy}
		maps.DeleteFunc(logins, func(_ string, login nodeconfig.Login) bool { return login == nodeconfig.Login{} })
		return logins
	}
	return slices.Concat(
		changedKeys("proxy login", proxies(old), proxies(next), equal),
		changedKeys("registry login", old.Registries, next.Registries, equal),
		changedKeys("BGP password", old.BGPPasswords, next.BGPPasswords, equal),
		changedKeys("file", old.Files, next.Files, bytes.Equal),
		changedKeys("Butane's", old.Extras, next.Extras, equal),
	)
}

func equal[T comparable](a, b T) bool { return a == b }

func changedKeys[T any](kind string, old, next map[string]T, same func(a, b T) bool) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(next)) {
		if was, had := old[key]; !had {
			lines = append(lines, "added: "+kind+" "+key)
		} else if !same(was, next[key]) {
			lines = append(lines, "changed: "+kind+" "+key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(old)) {
		if _, has := next[key]; !has {
			lines = append(lines, "removed: "+kind+" "+key)
		}
	}
	return lines
}

// plainText is for a node's settings and a backup's description, which the API's client leaves as they are.
func plainText(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text)
}

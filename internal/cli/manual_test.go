package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/manualtest"
)

// callsIn parses a shell script, and returns the words of each command.
func callsIn(script string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			// What cannot be expanded here stays out.
			if words, _ := expand.Fields(nil, call.Args...); len(words) > 0 {
				calls = append(calls, words)
			}
		}
		return true
	})
	return calls, nil
}

// checkCall does all that imgctl does before a command's own code runs.
func checkCall(args []string) error {
	root := NewRootCommand()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	// Two of the groups have work of their own.
	if cmd.HasSubCommands() && cmd.Name() != "cache" && cmd.Name() != "profiles" {
		return fmt.Errorf("%s needs a subcommand", cmd.CommandPath())
	}
	formats, _ := cmd.Flags().GetStringSlice("format")
	for _, format := range formats {
		if !slices.Contains(builder.Formats(), format) {
			return fmt.Errorf("there is no format %s", format)
		}
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

// checkScript returns how many calls of imgctl it has checked.
func checkScript(t *testing.T, where, script string) (checked int) {
	calls, err := callsIn(script)
	if err != nil {
		t.Errorf("%s: %v:\n%s", where, err, script)
	}
	for _, words := range calls {
		if words[0] == "sudo" {
			words = words[1:]
		}
		if err = nil; filepath.Base(words[0]) == "imgctl" {
			checked, err = checked+1, checkCall(words[1:])
		} else if words[0] == "make" {
			err = checkTarget(words[1])
		}
		if err != nil {
			t.Errorf("%s: %q: %v", where, words, err)
		}
	}
	return checked
}

func checkTarget(name string) error {
	makefile, err := os.ReadFile("../../Makefile")
	if err == nil && !strings.Contains(string(makefile), "\n"+name+":") {
		return fmt.Errorf("the Makefile has no target %s", name)
	}
	return err
}

var (
	subcommands = regexp.MustCompile(`^imgctl((?: [a-z][a-z-]*)+)`)
	longFlag    = regexp.MustCompile(`[ \[]--([a-z-]+)`)
)

// checkMention takes a command as a sentence names it, perhaps without its arguments.
func checkMention(text string) error {
	if target, ok := strings.CutPrefix(text, "make "); ok {
		return checkTarget(strings.Fields(target)[0])
	}
	match := subcommands.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	root := NewRootCommand()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(strings.Fields(match[1]))
	if err == nil && len(rest) > 0 && cmd.HasSubCommands() {
		err = fmt.Errorf("%s has no subcommand %s", cmd.CommandPath(), rest[0])
	}
	for _, flag := range longFlag.FindAllStringSubmatch(text, -1) {
		if err == nil && cmd.Flag(flag[1]) == nil {
			err = fmt.Errorf("%s has no flag --%s", cmd.CommandPath(), flag[1])
		}
	}
	return err
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if checkScript(t, cmd.CommandPath(), cmd.Example) == 0 || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(NewRootCommand())
}

// The packages cluster and butane load the manual's YAML.
func TestManualHasOnlyCommandsThatParse(t *testing.T) {
	checked := 0
	for _, page := range manualtest.Read(t, "../..") {
		for _, block := range page.Blocks {
			switch block.Language {
			case "sh":
				checked += checkScript(t, page.Path, block.Text)
			case "json":
				if !json.Valid([]byte(block.Text)) {
					t.Errorf("%s: not JSON:\n%s", page.Path, block.Text)
				}
			case "yaml", "text", "ipxe", "dnsmasq":
			default:
				t.Errorf("%s: no test reads a block in the language %q:\n%s", page.Path, block.Language, block.Text)
			}
		}
		for _, span := range page.Spans {
			if err := checkMention(span); err != nil {
				t.Errorf("%s: %s: %v", page.Path, span, err)
			}
		}
	}
	if checked == 0 {
		t.Error("the manual has no command")
	}
}

func TestWorkflowExampleCallsParse(t *testing.T) {
	const path = "../../examples/github-actions/image.yml"
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	data, err := os.ReadFile(path)
	if err := errors.Join(err, yaml.Unmarshal(data, &workflow)); err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, step := range workflow.Jobs["build"].Steps {
		checked += checkScript(t, path, step.Run)
	}
	if checked == 0 {
		t.Error("it never calls imgctl")
	}
}

func TestWrongCallsAreFound(t *testing.T) {
	for _, call := range []string{"biuld", "build --profil x", "build --format isos", "build extra", "etcd", "etcd restore", "cache prune --all --days 1"} {
		if checkCall(strings.Fields(call)) == nil {
			t.Errorf("imgctl %s passes", call)
		}
	}
	for _, mention := range []string{"imgctl biuld", "imgctl node wipe", "imgctl build --arc", "make nothing"} {
		if checkMention(mention) == nil {
			t.Errorf("%s passes", mention)
		}
	}
}

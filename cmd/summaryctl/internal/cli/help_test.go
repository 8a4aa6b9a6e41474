package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/internal/kinds"
)

// TestHelpExamplesParse checks each example's command, flags and arguments, without running it.
func TestHelpExamplesParse(t *testing.T) {
	root := new(app).newRoot()
	for _, command := range append(root.Commands(), root) {
		if !strings.Contains(command.Example, command.Name()+" ") {
			t.Errorf("%s has no example", command.Name())
		}
		for _, step := range strings.FieldsFunc(command.Example, func(r rune) bool { return r == '\n' || r == '|' }) {
			if words := strings.Fields(step); len(words) > 0 && words[0] == "summaryctl" {
				if err := parseOnly(words[1:]); err != nil {
					t.Errorf("%s: %v", step, err)
				}
			}
		}
	}
}

func parseOnly(args []string) error {
	command, rest, err := new(app).newRoot().Find(args)
	if err != nil {
		return err
	}
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	return command.ValidateArgs(command.Flags().Args())
}

func TestHelpNamesEveryKind(t *testing.T) {
	for _, kind := range kinds.Names() {
		if !strings.Contains(kindsHelp, "\n  "+kind+" ") {
			t.Errorf("the help leaves out kind %s", kind)
		}
	}
}

func TestManualNamesEveryCommandAndFlag(t *testing.T) {
	var manual []string
	for _, page := range []string{"cli.md", "input.md", "questions.md", "series.md", "outliers.md", "choosing.md", "security.md"} {
		text, err := os.ReadFile("../../../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune("`[], \r\n", r) })...)
	}
	root := new(app).newRoot()
	for _, command := range append(root.Commands(), root) {
		names := []string{command.Name()}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		for _, name := range names {
			if !slices.Contains(manual, name) {
				t.Errorf("the manual leaves out %s, of %s", name, command.Name())
			}
		}
	}
}

package interop_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// People pipe completions into their shell, and scripts go by the status.
func TestCommandLinesNotUnderstoodExitWith2AndPrintNoResult(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"rnu":             "run",
		"help rnu":        `unknown command "rnu"`,
		"completion tcsh": `unknown command "tcsh"`,
		"-v":              "unknown shorthand flag",
		"run now":         "See: unseenet-box run --help",
		"import":          "required flag",
	} {
		output, err := rig.Box(t, strings.Fields(args)...).Output()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok || exit.ExitCode() != 2 || len(output) > 0 {
			t.Errorf("%s: %v, with the output %.60q", args, err, output)
			continue
		}
		textHolds(t, string(exit.Stderr), want)
	}
}

func TestHelpAndVersionAreFoundInEveryPlace(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"": "Examples:", "help": "Examples:", "help import": "--from FOLDER", "help completion zsh": "compinit",
		"completion": "powershell", "--version": "unseenet-box 0.",
	} {
		textHolds(t, rig.Run(t, rig.Box(t, strings.Fields(args)...)), want)
	}
}

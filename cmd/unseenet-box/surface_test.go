package main

import (
	"testing"

	"github.com/spf13/cobra"

	"unseenet-box/internal/releasetest"
)

func collect[T any](visit func(func(T))) (all []T) {
	visit(func(item T) { all = append(all, item) })
	return all
}

// surfaceOf leaves out what is hidden, which the box says only to itself. What is deprecated still counts.
func surfaceOf(cmd *cobra.Command) []string {
	if cmd.Hidden {
		return nil
	}
	path := cmd.CommandPath()
	lines := []string{path}
	for _, alias := range cmd.Aliases {
		lines = append(lines, cmd.Parent().CommandPath()+" "+alias)
	}
	for _, flag := range append(collect(cmd.LocalFlags().VisitAll), collect(cmd.InheritedFlags().VisitAll)...) {
		if flag.Hidden && flag.Deprecated == "" {
			continue
		}
		line := path + " --" + flag.Name
		lines = append(lines, line+" "+flag.Value.Type())
		if flag.Shorthand != "" {
			lines = append(lines, line+" is also -"+flag.Shorthand)
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] == nil {
			lines = append(lines, line+" may be left out")
		}
	}
	for _, below := range cmd.Commands() {
		lines = append(lines, surfaceOf(below)...)
	}
	return lines
}

func TestSurfaceOfTheCommands(t *testing.T) {
	releasetest.Surface(t, "commands", surfaceOf(rootCommand()))
}

package settings

import (
	"fmt"

	"unseenet-box/internal/tomlfile"
)

// Finding is a mistake in a node.toml, or what is probably one. It never holds a password.
type Finding struct {
	Place
	// Line is 0 for what the file as a whole has wrong.
	Line int
	// Subject names the key as the file has it, and Problem is the rest of the sentence, with the remedy.
	Subject, Problem string
}

func (f Finding) Error() string {
	text := f.Problem
	if f.Subject != "" {
		text = f.Subject + " " + text
	}
	if f.Line > 0 {
		return fmt.Sprintf("line %d: %s", f.Line, text)
	}
	return text
}

// maxFindings keeps a file that is all mistakes from filling the terminal.
const maxFindings = 20

// findings are shared by a file's tables, so that one run shows every mistake.
type findings struct {
	layout             []tomlfile.Statement
	mistakes, warnings []Finding
	// onions are mistakes only for a box that runs without Tor.
	onions []Finding
	// seen are all the tables that the parser has looked into.
	seen []*table
}

package hierarchy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/hierarchy"
)

func rootOf(entries ...string) string {
	return `{"v":1,"hierarchies":[` + strings.Join(entries, ",") + `]}`
}

func TestRFC0018Section4_1TheListIsItsMaintainers(t *testing.T) {
	root, err := hierarchy.Parse(rootOf(governed("own", "m", "m"), governed("borrowed", "m", "other")))
	if err != nil {
		t.Fatal(err)
	}
	if d, isGoverned := root.Below("own.x"); !isGoverned || d.Reserved {
		t.Errorf("own is %+v", d)
	}
	if d, isGoverned := root.Below("borrowed.x"); isGoverned || !d.Reserved {
		t.Errorf("borrowed is %+v", d)
	}
}

func TestRFC0018Sections4_1And5_1WhatMakesAWholeListInvalid(t *testing.T) {
	var free []string
	for i := range 201 {
		free = append(free, fmt.Sprintf(`{"name":"h%d","policy":"free"}`, i))
	}
	padded := func(list string, octets int) string { return list + strings.Repeat(" ", octets-len(list)) }
	for line, sides := range map[string][2]string{
		"a name twice":        {rootOf(free[0], free[1]), rootOf(free[0], free[0])},
		"entries":             {rootOf(free[:200]...), rootOf(free...)},
		"version":             {rootOf(), `{"v":2,"hierarchies":[]}`},
		"a root list's size":  {padded(rootOf(), 32768), padded(rootOf(), 32769)},
		"a maintainer's size": {padded(maintainersList(), 32768), padded(maintainersList(), 32769)},
	} {
		_, within := hierarchy.Parse(sides[0])
		_, beyond := hierarchy.Parse(sides[1])
		if within != nil || beyond == nil {
			t.Errorf("%s: %v, and beyond the line %v", line, within, beyond)
		}
	}
}

func TestRFC0018Section5_4AKeyIsListedOnce(t *testing.T) {
	entry := blocked("ann", `"reason":"threats"`)
	for entries, want := range map[string]bool{entry: true, entry + "," + entry: false} {
		list, err := hierarchy.Parse(`{"v":1,"hierarchy":"dk","groups":[],"blocked":[` + entries + `]}`)
		if err != nil {
			t.Fatal(err)
		}
		if _, got := list.Blocks(articletest.Key("ann").Public(), time.Time{}); got != want {
			t.Errorf("%s blocks: %v", entries, got)
		}
	}
}

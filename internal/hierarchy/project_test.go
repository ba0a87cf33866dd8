package hierarchy_test

import (
	"slices"
	"testing"

	"unseenet-box/internal/hierarchy"
)

func TestRFC0018Section5_1Endorsements(t *testing.T) {
	list, err := hierarchy.Parse(`{"v":1,"hierarchy":"dk","sub":[{"name":"dk.fri","policy":"free"}],"groups":[
		{"group":"dk.snak@aaaaaaaaaaaaaaaa"}, {"group":"dk@aaaaaaaaaaaaaaaa"},
		{"group":"dk.twice@aaaaaaaaaaaaaaaa"}, {"group":"dk.twice@bbbbbbbbbbbbbbbb"},
		{"group":"dk.fri.snak@aaaaaaaaaaaaaaaa"}, {"group":"dkx@aaaaaaaaaaaaaaaa"}, {"group":"dk.nameless"}, 7]}`)
	if err != nil || !slices.Equal(list.Endorsed, []string{"dk.snak@aaaaaaaaaaaaaaaa", "dk@aaaaaaaaaaaaaaaa"}) {
		t.Errorf("%+v, %v", list, err)
	}
}

func TestRFC0018Section4Policies(t *testing.T) {
	root, err := hierarchy.Parse(`{"v":1,"hierarchies":[` + governed("se", "m", "m") + `,` + governed("forged", "m", "other") +
		`,{"name":"sci","policy":"free"},{"name":"held","policy":"reserved"},` +
		`{"name":"unseenet","policy":"governed","list":"unseenet.checkgroups@aaaaaaaaaaaaaaaa"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for want, names := range map[[2]bool][]string{
		{true, false}:  {"se.prat", "unseenet.help"},
		{false, true}:  {"forged.x", "held", "comp.lang", "local.x", "qq.x", "zz", "uk.x", "eu.x", "x1"},
		{false, false}: {"sci.math", "alt.x", "dk.snak", "gb", "aq", "forening.x"},
	} {
		for _, name := range names {
			if d, governed := root.Below(name); [2]bool{governed, d.Reserved} != want {
				t.Errorf("%s is governed: %v, reserved: %v", name, governed, d.Reserved)
			}
		}
	}
}

func TestAnotherRootAddsToTheProjectsGroups(t *testing.T) {
	const root = "our.root@aaaaaaaaaaaaaaaa"
	groups := hierarchy.Infrastructure(root)
	for _, group := range append(hierarchy.Infrastructure(hierarchy.RootList), root, "unseenet.nodes@aaaaaaaaaaaaaaaa", "unseenet.nodes.announce@ph5fc5hop5232qsz") {
		if !slices.Contains(groups, group) {
			t.Errorf("%s is left out", group)
		}
	}
}

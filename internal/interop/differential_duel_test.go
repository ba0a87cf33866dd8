package interop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
)

// A side is one node, as a reader and as a peer see it.
type side struct{ reader, peer *line }

// A duel plays cases against both nodes. Each case also says how the reference answers, so
// that one which misses the rule it aims at fails.
type duel struct {
	t              *testing.T
	now            time.Time
	reference, box side
	intended       map[string]difference
	played         map[string]bool
	made           int

	offered []specimen
	// apart holds the groups in which the two have differed, and need not agree afterwards.
	apart map[string]bool
}

// The answers that most cases expect.
const (
	taken      = "240"
	badSyntax  = "441 syntax"
	badSig     = "441 signature"
	badDate    = "441 date"
	badGroup   = "441 group"
	forbidden  = "441 permission"
	later      = "441 later"
	tooLarge   = "441 size"
	hangsUp    = "hangs up"
	whatever   = ""
	notCarried = "441 group: not carried"
)

// peerEntry is a peer that is never pushed to or pulled from.
func peerEntry(name, more string) string {
	return fmt.Sprintf("\n[[peer]]\nname = %q\naddress = \"127.0.0.1:1\"\ngroups = \"\"\npull = \"\"\n%s\n", name, more)
}

func login(name string) []string {
	return []string{"AUTHINFO USER " + name + "\r\n", "AUTHINFO PASS secret\r\n"}
}

func newDuel(t *testing.T, config string, intended map[string]difference) *duel {
	node := rig.Node{Config: config + peerEntry("friend", `password = "secret"`)}
	connect := func(p *rig.Process) side {
		s := side{&line{addr: p.Addr}, &line{addr: p.Addr, login: login("friend")}}
		t.Cleanup(s.reader.close)
		t.Cleanup(s.peer.close)
		return s
	}
	return &duel{
		t: t, now: article.Rounded(time.Now()), intended: intended, played: map[string]bool{}, apart: map[string]bool{},
		reference: connect(rig.StartReference(t, node)),
		box:       connect(rig.StartBox(t, node)),
	}
}

func (d *duel) both(probe func(side) answer) (reference, box answer) {
	var running sync.WaitGroup
	running.Go(func() { reference = probe(d.reference) })
	box = probe(d.box)
	running.Wait()
	return reference, box
}

// play is one case: the reference's brief answer must begin with want. It tells whether the two agreed.
func (d *duel) play(name, want string, probe func(side) answer) bool {
	d.t.Helper()
	if d.played[name] {
		d.t.Fatalf("two cases are named %q", name)
	}
	d.played[name] = true
	reference, box := d.both(probe)
	if !strings.HasPrefix(reference.brief, want) {
		d.t.Errorf("%s: the case expects `%s` of the reference, which says `%s`", name, want, reference.brief)
	}
	listed, isListed := d.intended[name]
	switch agreed := reference == box; {
	case agreed && isListed:
		d.t.Errorf("%s: listed as a difference, but both say `%s`", name, box.brief)
	case isListed && listed != difference{reference.brief, box.brief}:
		d.t.Errorf("%s: listed as `%s` | `%s`, but is %s", name, listed.reference, listed.box, contrast(reference, box))
	case !agreed && !isListed:
		d.t.Errorf("%s: the reference and the box differ: %s", name, contrast(reference, box))
	}
	return reference == box
}

func contrast(reference, box answer) string {
	said := fmt.Sprintf("`%s` | `%s`", reference.brief, box.brief)
	if reference.brief != box.brief {
		return said
	}
	left, right := strings.Split(reference.full+"\n(end)", "\n"), strings.Split(box.full+"\n(end)", "\n")
	i := 0
	for i < min(len(left), len(right))-1 && left[i] == right[i] {
		i++
	}
	return fmt.Sprintf("%s, in line %d: %.300q | %.300q", said, i+1, left[i], right[i])
}

func (s side) post(a specimen) answer  { return s.reader.hand("POST", block(a.raw)+"\r\n") }
func (s side) ihave(a specimen) answer { return s.peer.hand("IHAVE "+a.id, block(a.raw)+"\r\n") }
func (s side) takethis(a specimen) answer {
	return s.peer.ask("TAKETHIS " + a.id + "\r\n" + block(a.raw))
}

// offer is a case that hands over an article, and then asks for it.
func (d *duel) offer(name, want string, a specimen, way func(side, specimen) answer) specimen {
	d.t.Helper()
	d.offered = append(d.offered, a)
	probe := func(s side) answer {
		verdict, served := way(s, a), s.reader.ask("ARTICLE "+a.id)
		if accepted, held := strings.HasPrefix(verdict.brief, "2"), strings.HasPrefix(served.brief, "220"); accepted && !held {
			verdict.brief += ", not served"
		} else if held && !accepted {
			verdict.brief += ", served"
		}
		return verdict.then(served)
	}
	if !d.play(name, want, probe) {
		d.apart[a.group] = true
	}
	return a
}

// post sends what is too old for a POST by IHAVE, whose answer has no reason.
func (d *duel) post(name, want string, a specimen) specimen {
	d.t.Helper()
	switch {
	case !d.backdated(a):
		return d.offer(name, want, a, side.post)
	case want == taken:
		return d.ihave(name, "235", a)
	}
	return d.ihave(name, "437", a)
}

// backdated leaves part of the hour of UN-RFC 0049 section 3.2 for the subject to run in.
func (d *duel) backdated(a specimen) bool {
	read, err := article.Reread([]byte(a.raw))
	return err == nil && read.Date.Before(d.now.Add(-20*time.Minute))
}

func (d *duel) ihave(name, want string, a specimen) specimen {
	d.t.Helper()
	return d.offer(name, want, a, side.ihave)
}

// ask is a case of one command from a reader.
func (d *duel) ask(name, want, command string) {
	d.t.Helper()
	d.play(name, want, func(s side) answer { return s.reader.ask(command) })
}

// served is a case on whether an article can be had.
func (d *duel) served(name string, want bool, a specimen) {
	d.t.Helper()
	code := "430"
	if want {
		code = "223"
	}
	if !d.play(name, code, func(s side) answer { return s.reader.ask("STAT " + a.id) }) {
		d.apart[a.group] = true
	}
}

// given posts an article that later cases need.
func (d *duel) given(a specimen) specimen {
	d.t.Helper()
	d.offered = append(d.offered, a)
	way, want := side.post, taken
	if d.backdated(a) {
		way, want = side.ihave, "235"
	}
	if reference, box := d.both(func(s side) answer { return way(s, a) }); reference.brief != want || box.brief != want {
		d.t.Errorf("not taken by both: %s\n%.600s", contrast(reference, box), a.raw)
	}
	return a
}

// compareWhatIsServed reads back all that the cases have left in the two nodes.
func (d *duel) compareWhatIsServed() {
	check := func(what string, probe func(side) answer) {
		if reference, box := d.both(probe); reference != box {
			d.t.Errorf("afterwards, %s: %s", what, contrast(reference, box))
		}
	}
	groups := map[string]bool{}
	aside := slices.Collect(maps.Keys(d.apart))
	for _, a := range d.offered {
		if d.apart[a.group] {
			aside = append(aside, a.id)
			continue
		}
		check("STAT in "+a.group, func(s side) answer { return s.reader.ask("STAT " + a.id) })
		check("CHECK in "+a.group, func(s side) answer { return s.peer.ask("CHECK " + a.id) })
		groups[a.group] = true
	}
	for id := range groups {
		check("the overview of "+id, func(s side) answer {
			selected := s.reader.ask("GROUP " + id)
			if !strings.HasPrefix(selected.brief, "211") {
				return selected
			}
			return selected.then(s.reader.ask("OVER 1-"))
		})
		check("the manifest of "+id, func(s side) answer { return s.peer.ask("XUN-MANIFESTS\r\n" + block(id)) })
	}
	for _, list := range []string{"LIST ACTIVE", "LIST NEWSGROUPS", "NEWNEWS * 20000101 000000 GMT"} {
		check(list, func(s side) answer {
			lines := slices.DeleteFunc(s.reader.hear(list), func(line string) bool {
				return slices.ContainsFunc(aside, func(word string) bool { return strings.HasPrefix(line, word) })
			})
			slices.Sort(lines[min(1, len(lines)):])
			return sumUp(lines)
		})
	}
}

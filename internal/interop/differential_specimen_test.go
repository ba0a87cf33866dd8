package interop

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
)

var (
	owner     = articletest.Key("owner")
	moderator = articletest.Key("moderator")
	poster    = articletest.Key("poster")
	alice     = articletest.Key("alice")
	bob       = articletest.Key("bob")

	staff = fmt.Sprintf(`"moderators":["%s"],"posters":["%s"]`, moderator.Public(), poster.Public())
)

const (
	day      = manifest.Day
	absentID = "<aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa@unseenet>"
)

// A specimen is a signed article that may be wrong in ways that article.Sign would not allow.
type specimen struct {
	article.Message
	raw, id, group string
}

// changed applies changes, each of them "Name: value", "-Name" or "=body".
func changed(m article.Message, changes []string) article.Message {
	for _, change := range changes {
		if body, ok := strings.CutPrefix(change, "="); ok {
			m.Body = body
		} else if name, ok := strings.CutPrefix(change, "-"); ok {
			m = m.Without(name)
		} else {
			name, value, _ := strings.Cut(change, ":")
			m = m.With(name, strings.TrimPrefix(value, " "))
		}
	}
	return m
}

func (d *duel) sign(g group, author keys.Private, m article.Message, changes []string) specimen {
	m = changed(m.With("Author-Key", author.Public().String()), changes)
	sig := author.Sign(keys.ForArticle, m.Canonical())
	a := specimen{Message: m, group: g.id}.signed(sig)
	return d.paying(postage.Floor, a)
}

func (a specimen) signed(sig keys.Signature) specimen {
	sum := keys.Hash("UNSEENET-MSGID-1", a.Canonical(), sig[:])
	a.id = article.ID(sum[:len(article.ID{})]).String()
	return a.with("Signature: "+sig.String(), "Message-ID: "+a.id)
}

func (d *duel) paying(bits int, a specimen) specimen {
	stamp, err := postage.Solve(d.t.Context(), a.Canonical(), bits)
	if err != nil {
		d.t.Fatal(err)
	}
	return a.with("Proof-Of-Work: " + stamp)
}

// with makes changes after the signing.
func (a specimen) with(changes ...string) specimen {
	a.Message = changed(a.Message, changes)
	var raw strings.Builder
	for _, h := range a.Headers {
		raw.WriteString(h.Name + ": " + h.Value + "\r\n")
	}
	body := strings.ReplaceAll(strings.ReplaceAll(a.Body, "\r\n", "\n"), "\n", "\r\n")
	a.raw = raw.String() + "\r\n" + strings.TrimSuffix(body, "\r\n") + "\r\n"
	return a
}

// replacing changes the octets on the wire.
func (a specimen) replacing(old, by string) specimen {
	a.raw = strings.ReplaceAll(a.raw, old, by)
	return a
}

// sized makes an article of exactly that many octets.
func sized(octets int, build func(padding string) specimen) specimen {
	for pad, extra := 0, 0; ; extra++ { // another try has a stamp of another length
		a := build(strings.Repeat("x", pad) + fmt.Sprintf("%04d", extra))
		if len(a.raw) == octets {
			return a
		}
		pad += octets - len(a.raw)
	}
}

// A group makes specimens, whether or not the nodes carry it.
type group struct {
	d        *duel
	name, id string
	owner    keys.Private
}

func (d *duel) serial() int {
	d.made++
	return d.made
}

// group names one that no other case uses.
func (d *duel) group() group { return d.groupOf(owner, fmt.Sprint("test.g", d.serial())) }

func (d *duel) groupOf(owner keys.Private, name string) group {
	return group{d, name, manifest.GroupID(name, owner.Public()), owner}
}

// keyBound names the key-bound group of a new key.
func (d *duel) keyBound(name string) group {
	return d.groupOf(articletest.Key(fmt.Sprint("key ", d.serial())), name)
}

// carried has both nodes take the group.
func (g group) carried(fields ...string) group {
	g.d.t.Helper()
	g.d.given(g.manifest(strings.Join(fields, ",")))
	return g
}

// fields is a manifest's body, with these members laid over the usual ones.
func (g group) fields(members string) canon.Value {
	usual := fmt.Sprintf(`{"v":1,"name":%q,"type":"open","serial":1,"owner":"%s"}`, g.name, g.owner.Public())
	body, _ := canon.Parse([]byte(usual))
	if manifest.IsKeyBound(g.id) {
		body = body.With("expires", canon.String(manifest.FormatExpires(g.d.now.Add(100*day))))
	}
	over, err := canon.Parse([]byte("{" + members + "}"))
	if err != nil {
		g.d.t.Fatalf("%s: %v", members, err)
	}
	for key, value := range over.Members() {
		body = body.With(key, value)
	}
	return body
}

func (g group) manifest(members string, changes ...string) specimen {
	return g.d.sign(g, g.owner, manifest.Draft(g.id, g.fields(members), g.d.now), changes)
}

// article is an ordinary post unlike any other.
func (g group) article(author keys.Private, changes ...string) specimen {
	usual := []string{"From: Test key", "Subject: A test", fmt.Sprint("X-Serial: ", g.d.serial())}
	return g.d.sign(g, author, article.Draft(g.id, g.d.now, "Some text."), append(usual, changes...))
}

func (g group) control(author keys.Private, control string, changes ...string) specimen {
	return g.article(author, slices.Concat([]string{"-From", "-Subject", "=", "Control: " + control}, changes)...)
}

// encrypted has the outer form of an encrypted article, which is all that a node can see.
func (g group) encrypted(author keys.Private, scheme string, changes ...string) specimen {
	return g.article(author, slices.Concat([]string{"-From", "-Subject", "=AAAA", "Encrypted: " + scheme}, changes)...)
}

// dated is a Date that far from the start of the subject.
func (d *duel) dated(from time.Duration) string {
	return "Date: " + d.now.Add(from).Format(time.RFC1123Z)
}

func (d *duel) expires(from time.Duration) string {
	return `"expires":"` + manifest.FormatExpires(d.now.Add(from)) + `"`
}

func replyTo(thread ...specimen) string  { return "References: " + idsOf(thread) }
func replacing(older ...specimen) string { return "Supersedes: " + idsOf(older) }

func idsOf(articles []specimen) string {
	var ids []string
	for _, a := range articles {
		ids = append(ids, a.id)
	}
	return strings.Join(ids, " ")
}

// inCapitals is another spelling of the author's key.
func inCapitals(key keys.Private) string {
	return "Author-Key: ed25519:" + strings.ToUpper(strings.TrimPrefix(key.Public().String(), "ed25519:"))
}

func ban(key keys.Private) string { return fmt.Sprintf(`"banned":[{"key":"%s"}]`, key.Public()) }

// A row is a case that differs from its neighbours in one text.
type row struct{ name, want, text string }

// each posts what build makes of each row.
func (d *duel) each(build func(text string) specimen, rows []row) {
	d.t.Helper()
	for _, r := range rows {
		d.post(r.name, r.want, build(r.text))
	}
}

// eachManifest posts the first manifest of a new group for each row of members.
func (d *duel) eachManifest(rows []row) {
	d.t.Helper()
	d.each(func(members string) specimen { return d.group().manifest(members) }, rows)
}

// several splits a row's text into changes.
func several(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '|' })
}

// current is a case on which manifest is in force.
func (d *duel) current(name string, want specimen) {
	d.t.Helper()
	d.play(name, "in force", func(s side) answer {
		lines := s.peer.hear("XUN-MANIFESTS\r\n" + block(want.group+" "+want.id))
		if len(lines) == 2 && strings.HasPrefix(lines[1], "223 ") {
			return plainly("in force")
		}
		return answer{"not in force", sumUp(lines).full}
	})
}

// state is a case on what a new peer is told of a group, whatever its age (UN-RFC 0017 section 3):
// NEWNEWS names that first, in order.
func (d *duel) state(name string, g group, want ...specimen) {
	d.t.Helper()
	d.play(name, "first", func(s side) answer {
		lines := s.reader.hear("NEWNEWS " + g.id + " 20000101 000000 GMT")
		if len(lines) > len(want) && strings.Join(lines[1:1+len(want)], " ") == idsOf(want) {
			return plainly("first")
		}
		return answer{"not first", sumUp(lines).full}
	})
}

// askEach sends each row as a reader's command.
func (d *duel) askEach(rows []row) {
	d.t.Helper()
	for _, r := range rows {
		d.ask(r.name, r.want, r.text)
	}
}

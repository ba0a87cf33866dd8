package interop_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// mailPage is the browser that has unlocked a stick.
type mailPage struct {
	*testing.T
	base   string
	person *http.Client
}

func (p mailPage) says(path, words string) string {
	p.Helper()
	return rig.AwaitPage(p, p.person, p.base+path, words, time.Minute)
}

func (p mailPage) find(page, pattern string) string {
	p.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(page)
	if found == nil {
		p.Fatalf("no %s in %s", pattern, page)
	}
	return html.UnescapeString(found[1])
}

// send fills in the form at path, and waits until its work has led to the words.
func (p mailPage) send(path string, form url.Values, words string) string {
	p.Helper()
	page := p.says(path, `name="token"`)
	for _, input := range regexp.MustCompile(`(?:hidden|id="to")"? name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		form.Add(input[1], html.UnescapeString(input[2]))
	}
	page, at := rig.Send(p, p.person, p.base+"/me/mail/new", form)
	if strings.Contains(page, words) {
		return page
	}
	return p.says(at, words)
}

// mailSearch fails if a box's folder or log has one of the texts, as it is or in hex or base64.
func mailSearch(t *testing.T, box *rig.Process, texts ...string) {
	t.Helper()
	kept := map[string]string{"the log": box.Output()}
	err := filepath.WalkDir(box.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			kept[path] = string(content)
		}
		if errors.Is(err, fs.ErrNotExist) { // the box may be running
			return nil
		}
		return err
	})
	if err != nil || len(kept) < 2 {
		t.Fatalf("%d files were read: %v", len(kept)-1, err)
	}
	for _, text := range texts {
		for _, form := range []string{text, hex.EncodeToString([]byte(text)), base64.RawStdEncoding.EncodeToString([]byte(text[:len(text)/3*3]))} {
			for path, content := range kept {
				if strings.Contains(content, form) {
					t.Errorf("%s has %q", path, form)
				}
			}
		}
	}
}

// mailInbox makes one that does not offer two envelopes, as clients before 0.5.0 did.
const mailInbox = `
		s.mark_in_use()
		inbox = groups.make_manifest(s.identity(), "inbox", "inbox", retention_days=30, min_pow=6, pow_bits=12)
		await s._publish_key_bound(s.my_inbox, lambda *_: inbox)`

// mailReading gives what the reference has received, with the form of each.
const mailReading = `
		await s.fetch_group(s.my_inbox)
		got = [m for m in s.private_messages() if not m.to_key]
		forms = [Article.from_bytes(await s._call(lambda c: c.article(m.message_id), node))["Encrypted"] for m in got]`

func TestPrivatePostsGoEveryWayBetweenTheBoxAndTheReference(t *testing.T) {
	t.Parallel()
	media, stick, address := t.TempDir(), t.TempDir(), rig.FreeAddr(t)
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode + anyPeer, Args: []string{"--http", address, "--sticks", media, "-v"}})
	box.Claim(t)
	s, p := dockScene{t, box.Addr}, mailPage{t, "http://" + address, rig.Visitor(t)}
	own, laptop, newer, older := filepath.Join(stick, "data", "unseenet.vault"), s.newVault(), s.newVault(), s.newVault()
	s.must(os.Mkdir(filepath.Dir(own), 0o700))

	node, err := onntp.Dial(t.Context(), onntp.Direct, box.Addr, time.Minute)
	s.must(err)
	defer node.Close()
	lapsed := articletest.Key("lapsed")
	var expiry time.Time
	rig.Eventually(t, "an inbox arrives before it expires", time.Minute, func() bool {
		expiry = time.Now().Add(5 * time.Second).Truncate(time.Second)
		err = node.Post(articletest.Manifest(t, lapsed, "inbox", time.Now(), fmt.Sprintf(`"type":"inbox","expires":%q`, manifest.FormatExpires(expiry))).Raw)
		return err == nil || time.Now().Before(expiry)
	})
	s.must(err)

	type party struct{ Key, Inbox, Seed string }
	begin := func(vault, steps string) (who party) {
		s.must(json.Unmarshal([]byte(s.client(vault, steps+"\n\t\treturn {'key': s.identity().key_text, 'inbox': s.my_inbox, 'seed': s.identity().seed.hex()}")), &who))
		return who
	}
	ann, bo, cy := begin(own, mailInbox), begin(newer, "\t\tawait s.ensure_inbox()"), begin(older, mailInbox)
	s.must(os.WriteFile(laptop, s.read(own), 0o600))
	to := fmt.Sprintf("\t\tann, bo, cy = %q, %q, %q", ann.Inbox, bo.Inbox, cy.Inbox)

	// To the box, before and after its inbox offers two envelopes. Its other device sends too.
	s.client(older, to+`
		assert not await s.takes_sealedbox2(ann)
		await s.send_private(ann, "Under one envelope", "Grüße, **first**")
		await s.send_private(ann, "Unsigned", "guess who", anonymous=True)`)
	s.client(laptop, to+`
		assert await s.offer_sealedbox2()
		await s.send_private(bo, "From the laptop", "typed on a train")
		date_manifests(hours=-3)
		assert await s.sync_state() == "written"`)
	asked := s.client(newer, to+fmt.Sprintf(`
		asked = await s.send_private(ann, "Under two envelopes", "Will you come?")
		assert await s.takes_sealedbox2(ann)
		await s.send_chat("contact:" + %q, "a line of chat")
		return asked`, ann.Key))

	pull := sticksMount(t, stick, media+"/STICK")
	rig.Send(t, p.person, p.base+"/sticks", rig.StickForm(t, p.person, p.base, rig.Passphrase))
	textHolds(t, p.says("/me/", "Safe to remove"), "4 private posts came")

	// The search is made while the keeper holds the posts, and again when they have been read and answered.
	seed, err := hex.DecodeString(ann.Seed)
	s.must(err)
	search := func() {
		t.Helper()
		mailSearch(t, box, string(seed), rig.Passphrase, "Grüße, **first", "guess who", "on a train", "Will you come", "a line of chat",
			"Yes, gladly", "envelope", "a line back", "unsent words")
	}
	_, identity, _ := manifest.SplitID(ann.Inbox)
	rig.Send(t, p.person, p.base+"/me/keeper/on", url.Values{"identity": {identity}})
	p.says("/me/keeper", "<b>4 posts</b>")
	search()
	rig.Send(t, p.person, p.base+"/me/mail/fetch", url.Values{"identity": {identity}})
	p.says("/me/keeper", "None are waiting")

	talk := func(with party) string {
		_, fingerprint, _ := manifest.SplitID(with.Inbox)
		return p.find(p.says("/me/mail", "guess who"), `href="([^"]*)"><b>[^\n]*`+fingerprint)
	}
	textHolds(t, p.says(talk(cy), "Under one envelope"), "Grüße, <strong>first</strong>")
	withBo := p.says(talk(bo), "Under two envelopes")
	textHolds(t, withBo, "Will you come?", "a line of chat", "From the laptop", "typed on a train")

	// From the box.
	p.send(p.find(withBo, `href="([^"]*)">Reply<`), url.Values{"subject": {"Re: Under two envelopes"}, "text": {"Yes, gladly ☺"}}, "Yes, gladly")
	p.send(talk(bo), url.Values{"text": {"a line back"}}, "a line back")
	p.send("/me/mail/new?to="+url.QueryEscape(cy.Key), url.Values{"subject": {"For an older client"}, "text": {"one envelope"}}, "For an older client")
	rig.Eventually(t, "the inbox has expired", time.Minute, func() bool { return time.Now().After(expiry) })
	for _, nobody := range []string{lapsed.Public().String(), articletest.Key("absent").Public().String()} {
		page := p.send("/me/mail/new?to="+url.QueryEscape(nobody), url.Values{"subject": {"Anybody?"}, "text": {"unsent words"}}, "Go back")
		if said := p.find(page, `role="alert">(.*?)<`); said != "The receiver has no inbox that the box can reach, so nothing was sent; check the address, or try again later." {
			t.Errorf("%s: %s", nobody, said)
		}
	}
	rig.Send(t, p.person, p.base+"/me/eject", nil)
	rig.Eventually(t, "the desk has ended", time.Minute, func() bool { return childRunning(box, "desk") == 0 })
	pull()

	s.client(newer, to+mailReading+fmt.Sprintf(`
		assert forms == ["sealedbox2"] * 3 and all(m.sender_key == %q and s.reply_target(m) == ann for m in got), got
		assert [(m.kind, m.subject, m.body.strip(), m.references) for m in got[1:]] == [
			("post", "Re: Under two envelopes", "Yes, gladly ☺", [%s]), ("chat", "", "a line back", [])], got`, ann.Key, asked))
	s.client(older, to+mailReading+`
		assert forms == ["sealedbox"] and (got[0].subject, got[0].from_name, s.reply_target(got[0])) == ("For an older client", "a", ann), got`)
	s.client(laptop, `
		await s.sync_state()
		assert await s.fetch_sent_copies() == 2
		assert sorted(m.body.strip() for m in s.sent_messages()) == ["Yes, gladly ☺", "a line back", "typed on a train"]`)
	s.client(own, fmt.Sprintf(`
		assert [m.body for m in s.sent_messages(%q)] == ["one envelope\n"] and s.sent_messages()[0].date
		assert await s.fetch_sent_copies() == 0 and len(s.sent) == 4
		await s.fetch_group(s.my_inbox)
		assert [m.subject for m in s.private_messages() if not s.is_read(m) and not m.to_key] == ["Unsigned"]
		assert [m.body.strip() for m in s.conversation(%q, "chat")] in (["a line of chat", "a line back"], ["a line back", "a line of chat"])`, cy.Key, bo.Key))

	box.Stop()
	search()
}

package interop

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
)

// attaching gives the headers of a post with these files.
func attaching(files ...string) []string {
	headers := []string{"Blobs:"}
	for i, file := range files {
		headers[0] += fmt.Sprintf(" %s=%d", idOf(file), len(file))
		headers = append(headers, fmt.Sprintf("Attachment-%d: %s; type=image/png; size=%d", i+1, idOf(file), len(file)))
	}
	return headers
}

// claiming is attaching for a file that is said to have another size.
func claiming(file string, size int) []string {
	return []string{fmt.Sprintf("Blobs: %s=%d", idOf(file), size), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", idOf(file), size)}
}

func idOf(file string) string { return blob.ID([]byte(file)) }

// What every node checks, whether or not it carries blobs (UN-RFC 0027 sections 4 and 5).
func attachmentCases(d *duel) {
	g := d.group().carried(`"attachments":{"max_size":4194304,"types":["image/*","Application/PDF"]}`)
	id := idOf("a")
	one := func(parameters string) string { return "Attachment-1: " + id + "; " + parameters }
	d.each(func(changes string) specimen { return g.article(alice, append(attaching("a"), several(changes)...)...) }, []row{
		{"a file that the node does not carry", taken, ""},
		{"an empty Blobs", badSyntax, "Blobs:"},
		{"a blob without a size", badSyntax, "Blobs: " + id},
		{"a blob of no octets", badSyntax, "Blobs: " + id + "=0"},
		{"a size with a leading zero", taken, "Blobs: " + id + "=01"},
		{"a size with a sign", badSyntax, "Blobs: " + id + "=+1"},
		{"a blob over 4 MiB", badSyntax, "Blobs: " + id + "=4194305"},
		{"a blob ID in capitals", badSyntax, "Blobs: " + strings.ToUpper(id) + "=1"},
		{"a blob twice", badSyntax, "Blobs: " + id + "=1 " + id + "=1"},
		{"over 8 MiB in all", badSyntax, "Blobs: " + id + "=1 " + idOf("b") + "=4194304 " + idOf("c") + "=4194304"},
		{"no Blobs", badSyntax, "-Blobs"},
		{"no Attachment", forbidden, "-Attachment-1"},
		{"a gap in the numbers", badSyntax, "Attachment-3: " + id + "; type=image/png; size=1"},
		{"Attachment-0 and Attachment-01", taken, "Attachment-0: junk|Attachment-01: junk"},
		{"one blob attached twice", taken, "attachment-2: " + id + "; type=image/png; size=1"},
		{"another blob attached", forbidden, "Attachment-1: " + idOf("b") + "; type=image/png; size=1"},
		{"another size", forbidden, one("type=image/png; size=2")},
		{"no type", badSyntax, one("size=1")},
		{"no size", badSyntax, one("type=image/png")},
		{"a type in other case", taken, one("TYPE = application/Pdf;size=1;flag")},
		{"a type that is not allowed", forbidden, one("type=text/plain; size=1")},
		{"two types, the first allowed", taken, one("type=image/png; type=text/plain; size=1")},
		{"a key in the clear", badSyntax, one("type=image/png; size=1; key=AAAA")},
		{"a name of 128 and an alt of 512", taken, one("type=image/png; size=1; name=" + keys.B64(make([]byte, 128)) + "; alt=" + keys.B64(make([]byte, 512)))},
		{"a name of 129", badSyntax, one("type=image/png; size=1; name=" + keys.B64(make([]byte, 129)))},
		{"an alt of 513", badSyntax, one("type=image/png; size=1; alt=" + keys.B64(make([]byte, 513)))},
		{"a name that is not base64", badSyntax, one("type=image/png; size=1; name=A")},
		{"a file on a cancel", badSyntax, "Control: cancel " + absentID},
	})
	d.post("four files", taken, g.article(alice, attaching("a", "b", "c", "d")...))
	d.post("five files", badSyntax, g.article(alice, attaching("a", "b", "c", "d", "e")...))
	d.post("a file on a manifest", badSyntax, d.group().manifest("", attaching("a")...))
	d.post("in a group without files", forbidden, d.group().carried().article(alice, attaching("a")...))
	d.post("files come before postage", badSyntax, d.paying(0, g.article(alice, "Blobs: junk")))
	for size, want := range map[int]string{65536: taken, 65537: need(13), 131072: need(13), 131073: need(14), 4 << 20: need(18)} {
		d.post(fmt.Sprint("postage for ", size, " octets"), want, g.article(alice, claiming("a", size)...))
	}
	small := d.group().carried(`"attachments":{"max_size":10,"types":null}`)
	d.post("the group's largest file", taken, small.article(alice, claiming("a", 10)...))
	d.post("over the group's largest", forbidden, small.article(alice, claiming("a", 11)...))
	d.post("where no type is allowed", forbidden, d.group().carried(`"attachments":{"max_size":10,"types":[]}`).article(alice, attaching("a")...))
	inbox := d.group().carried(`"type":"inbox","attachments":{"max_size":10}`)
	d.post("an encrypted file is 40 octets larger", taken, inbox.encrypted(alice, "sealedbox", claiming("a", 50)[0]))
	d.post("but not 41", forbidden, inbox.encrypted(alice, "sealedbox", claiming("a", 51)[0]))
	d.post("an encrypted file described outside", badSyntax, inbox.encrypted(alice, "sealedbox", attaching("a")...))
	d.eachManifest([]row{
		{"max_size 0", badSyntax, `"attachments":{"max_size":0}`},
		{"max_size over 4 MiB", badSyntax, `"attachments":{"max_size":4194305}`},
		{"max_size true", badSyntax, `"attachments":{"max_size":true}`},
		{"types as text", badSyntax, `"attachments":{"max_size":1,"types":"image/*"}`},
		{"an empty type", badSyntax, `"attachments":{"max_size":1,"types":[""]}`},
	})
	d.ask("BLOBPOST where blobs are off", "445 unsupported", "BLOBPOST "+id+" 1")
	d.ask("BLOB where blobs are off", "430", "BLOB "+id)
}

func blobNode() string {
	return articletest.CheapNode + fmt.Sprintf(`[blobs]
enabled = true
groups = "*,!test.bare@*"
daily_per_key = 1000
daily_per_group = 1500
refusal_keys = ["%s"]
refusal_groups = "test.lists@*"
`, moderator.Public())
}

// UN-RFC 0027 sections 6 to 8.
func blobCases(d *duel) {
	const files = `"attachments":{"max_size":4194304}`
	// A file is one line, so that BLOB can be read like any other answer.
	file := func(size int) string { return fmt.Sprintf("%0*d\n", size-1, d.serial()) }
	upload := func(s side, file string) answer {
		return s.reader.hand(fmt.Sprint("BLOBPOST ", idOf(file), " ", len(file)), file)
	}
	stage := func(name, want, file string) string {
		d.play(name, want, func(s side) answer { return upload(s, file) })
		return file
	}
	// withFiles posts on a new connection that has staged the files.
	withFiles := func(name, want string, a specimen, files ...string) specimen {
		return d.offer(name, want, a, func(s side, a specimen) answer {
			s.reader.close()
			for _, file := range files {
				upload(s, file)
			}
			return s.post(a)
		})
	}
	fetch := func(name, want, file string) { d.ask(name, want, "BLOB "+idOf(file)) }
	aboutTheNode(d)

	g := d.group().carried(files)
	first := file(10)
	d.post("a post before its file", "441 blobs", g.article(alice, attaching(first)...))
	stage("a file", "245", first)
	stage("the same file again", "245", first)
	fetch("a file that is only staged", "430", first)
	d.offer("a file staged on another connection", "441 blobs", g.article(alice, attaching(first)...), func(s side, a specimen) answer {
		return s.peer.hand("POST", block(a.raw)+"\r\n")
	})
	post := d.post("a post with its file", taken, g.article(alice, attaching(first)...))
	fetch("the file afterwards", "226 10", first)
	sharing := withFiles("a post with a file that is stored", taken, g.article(bob, attaching(first)...))
	d.given(g.cancel(alice, post))
	fetch("a file that another post still has", "226", first)
	d.given(g.article(bob, replacing(sharing)))
	fetch("a file that no post has", "430", first)
	second := file(10)
	withFiles("one of two files", "441 blobs", g.article(alice, attaching(second, file(10))...), second)
	withFiles("a file of another size than is said", taken, g.article(alice, claiming(second, 5)...), second)

	d.askEach([]row{
		{"BLOBPOST alone", "501", "BLOBPOST"},
		{"BLOBPOST of a bad ID", "501", "BLOBPOST blob1:abc 1"},
		{"BLOBPOST of a negative size", "501", "BLOBPOST " + idOf("a") + " -1"},
		{"BLOBPOST of nothing", "445 size", "BLOBPOST " + idOf("a") + " 0"},
		{"BLOBPOST over the node's largest", "445 size", "BLOBPOST " + idOf("a") + " 1048577"},
		{"BLOBPOST of 30 digits", "445 size", "BLOBPOST " + idOf("a") + " " + strings.Repeat("9", 30)},
		{"BLOBPOST of a stored file with any size", "245", "BLOBPOST " + idOf(second) + " 0"},
		{"BLOB alone", "501", "BLOB"},
		{"BLOB of a bad ID", "501", "BLOB ../../node_key.vault"},
	})
	d.play("octets that are not the file", "445 hash", func(s side) answer { return s.reader.hand("BLOBPOST "+idOf("ab")+" 2", "ba") })
	stage("the node's largest file", "245", file(1<<20))
	for range 3 {
		staged := file(10)
		d.both(func(s side) answer { return upload(s, staged) })
	}
	stage("a fifth staged file", "445 limit", file(10))

	rig.Eventually(d.t, "midnight, when quotas begin anew, is not near", 3*time.Minute, func() bool {
		return time.Until(time.Now().Truncate(day).Add(day)) > time.Minute
	})
	g = d.group().carried(files)
	quota := func(name, want string, g group, by keys.Private, size int) string {
		f := file(size)
		withFiles(name, want, g.article(by, attaching(f)...), f)
		return f
	}
	full := quota("a key's whole quota", taken, g, poster, 1000)
	quota("over the key's quota", "441 quota", d.group().carried(files), poster, 10)
	withFiles("a stored file costs no quota", taken, g.article(poster, attaching(full)...), full)
	quota("over the group's quota", "441 quota", g, bob, 501)
	quota("the rest of the group's quota", taken, g, bob, 500)
	d.given(g.control(owner, "rmgroup"))
	fetch("a file in a group whose blobs are not carried", "430",
		quota("a post where blobs are not carried", taken, d.groupOf(owner, "test.bare").carried(files), alice, 10))
	sealed := file(50)
	withFiles("an encrypted file", taken, d.group().carried(`"type":"inbox"`, files).encrypted(alice, "sealedbox", attaching(sealed)[0]), sealed)
	fetch("an encrypted file is not kept", "430", sealed)

	g = d.group().carried(files)
	lists := d.groupOf(owner, "test.lists").carried()
	unwanted := quota("a file to be refused", taken, g, alice, 10)
	list := func(in group, by keys.Private, changes ...string) specimen {
		return in.article(by, slices.Concat([]string{
			"Content-Type: application/x-unseenet-blob-refusals+json", `={"blobs":[7,"junk","` + idOf(unwanted) + `"],"reason":"Test"}`,
		}, changes)...)
	}
	for name, a := range map[string]specimen{
		"a stranger's refusal list":       list(lists, alice),
		"a refusal list in another group": list(g, moderator),
		"a refusal list as plain text":    list(lists, moderator, "-Content-Type"),
		"a refusal list that is not JSON": list(lists, moderator, "=junk"),
	} {
		d.post(name, taken, a)
	}
	fetch("those lists refuse nothing", "226", unwanted)
	d.post("a refusal list", taken, list(lists, moderator))
	fetch("a refused file", "430", unwanted)
	stage("BLOBPOST of a refused file", "445 refused", unwanted)
	d.post("a post with a refused file", taken, g.article(bob, attaching(unwanted)...))
	d.ihave("a peer's post without its file", "235", g.article(bob, attaching(file(10))...))
}

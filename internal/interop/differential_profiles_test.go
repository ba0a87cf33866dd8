package interop

import (
	"fmt"
	"strings"

	"unseenet-box/internal/keys"
)

func listOf(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func quoted(n int, letter string) string { return `"` + strings.Repeat(letter, n) + `"` }

// UN-RFC 0022 sections 4, 8.1 and 10.
func profileCases(d *duel) {
	const link, feed = `{"kind":"web","value":"%d"}`, `"feed%d@aaaaaaaaaaaaaaaa"`
	d.each(func(members string) specimen {
		return d.keyBound("profile").manifest(`"type":"channel","profile":{"v":1,` + members + `}`)
	}, []row{
		{"an unknown field", taken, `"x":[]`},
		{"version 2", badSyntax, `"v":2`},
		{"version true", taken, `"v":true`},
		{"about of 2048", taken, `"about":` + quoted(2048, "å")},
		{"about of 2049", badSyntax, `"about":` + quoted(2049, "a")},
		{"about of null", badSyntax, `"about":null`},
		{"about_type of 128", taken, `"about_type":` + quoted(128, "t")},
		{"about_type of 129", badSyntax, `"about_type":` + quoted(129, "t")},
		{"about_type a number", badSyntax, `"about_type":7`},
		{"16 links", taken, `"links":` + listOf(16, link)},
		{"17 links", badSyntax, `"links":` + listOf(17, link)},
		{"links in an object", badSyntax, `"links":{}`},
		{"a link that is text", badSyntax, `"links":["x"]`},
		{"a link of an unknown kind", badSyntax, `"links":[{"kind":"myspace","value":"x"}]`},
		{"a link of one's own kind", taken, `"links":[{"kind":"x-my-space","value":"x"}]`},
		{"one's own kind with a line end", taken, `"links":[{"kind":"x-a\n","value":"x"}]`},
		{"one's own kind of 33", badSyntax, `"links":[{"kind":"x-` + strings.Repeat("k", 33) + `","value":"x"}]`},
		{"an empty link", badSyntax, `"links":[{"kind":"x","value":""}]`},
		{"a link of 256 and a label of 64", taken, `"links":[{"kind":"pgp","label":` + quoted(64, "å") + `,"value":` + quoted(256, "å") + `}]`},
		{"a link of 257", badSyntax, `"links":[{"kind":"web","value":` + quoted(257, "v") + `}]`},
		{"a label of 65", badSyntax, `"links":[{"kind":"web","value":"x","label":` + quoted(65, "l") + `}]`},
		{"8 languages", taken, `"lang":` + listOf(8, `"da-%d"`)},
		{"9 languages", badSyntax, `"lang":` + listOf(9, `"da-%d"`)},
		{"a language with an underscore", badSyntax, `"lang":["da_DK"]`},
		{"a language as text", badSyntax, `"lang":"da"`},
		{"a bot", taken, `"bot":true`},
		{"bot 1", badSyntax, `"bot":1`},
		{"16 feeds", taken, `"feeds":` + listOf(16, feed)},
		{"17 feeds", badSyntax, `"feeds":` + listOf(17, feed)},
		{"a feed twice", badSyntax, `"feeds":["a@aaaaaaaaaaaaaaaa","a@aaaaaaaaaaaaaaaa"]`},
		{"a feed that is no group", badSyntax, `"feeds":["a"]`},
		{"a feed that is a list", hangsUp, `"feeds":[[]]`},
		{"a picture inside", badSyntax, `"avatar":{}`},
		{"a profile of 8192 octets", taken, `"x":` + quoted(8192-14, "x")},
		{"a profile of 8193 octets", badSyntax, `"x":` + quoted(8193-14, "x")},
	})
	d.post("no profile", taken, d.keyBound("profile").manifest(""))
	d.post("a profile of null", badSyntax, d.keyBound("profile").manifest(`"profile":null`))
	d.post("a profile in the picture's group", badSyntax, d.keyBound("avatar").manifest(`"profile":{"v":1}`))
	d.post("no picture", taken, d.keyBound("avatar").manifest(""))

	const png = "\x89PNG\r\n\x1a\n"
	data := func(octets string) string { return `"data":"` + keys.B64([]byte(octets)) + `"` }
	d.each(func(members string) specimen {
		return d.keyBound("avatar").manifest(`"avatar":{"v":1,"type":"image/png","px":64,` + data(png) + `,` + members + `}`)
	}, []row{
		{"a PNG", taken, `"px":32`},
		{"a JPEG", taken, `"px":128,"type":"image/jpeg",` + data("\xff\xd8\xff")},
		{"a WebP", taken, `"type":"image/webp",` + data("RIFF....WEBP")},
		{"a RIFF that is no WebP", badSyntax, `"type":"image/webp",` + data("RIFF....WAVE")},
		{"a GIF", badSyntax, `"type":"image/gif",` + data("GIF89a")},
		{"a PNG called JPEG", badSyntax, `"type":"image/jpeg"`},
		{"a picture of version 2", badSyntax, `"v":2`},
		{"31 pixels", badSyntax, `"px":31`},
		{"129 pixels", badSyntax, `"px":129`},
		{"64.0 pixels", badSyntax, `"px":64.0`},
		{"alt of 128", taken, `"alt":` + quoted(128, "å")},
		{"alt of 129", badSyntax, `"alt":` + quoted(129, "a")},
		{"no octets", badSyntax, `"data":""`},
		{"octets of null", badSyntax, `"data":null`},
		{"padded octets", taken, `"data":"iVBORw0KGgo="`},
		{"a picture of 8192 octets", taken, data(png + strings.Repeat("x", 8184))},
		{"a picture of 8193 octets", badSyntax, data(png + strings.Repeat("x", 8185))},
	})
}

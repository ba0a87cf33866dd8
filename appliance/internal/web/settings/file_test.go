package settings

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"unseenet-box/node"
)

func TestAnUploadReadsAsACleanFileHoweverItWasSaved(t *testing.T) {
	const clean = "# blåbær\n[operator]\ndescription = '''\none\ntwo'''\n" + peerA + "pull = ''"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, file := range []string{clean, windows, "\ufeff" + windows, little, big} {
		b := newBench(t, "# old")
		question := b.upload(file).asks("takes the place")
		b.holds("# old")
		question.agree().saved()
		b.holds(clean)
	}
}

func TestAMistakeInTheTextGivesItsLineAndNoPassword(t *testing.T) {
	b := newBench(t, "")
	for file, want := range map[string]string{
		peerB + "password = “hunter2”":  "Line 4: the quotes are curly",
		peerB + "pasword = 'hunter2'":   "Line 4: [[peer]] 1: pasword is not a setting of a peer; did you mean password?",
		peerA + "[node]\nmin_pow = 'x'": "Line 6: [node] min_pow must be a whole number",
		peerB + "name = 'bl\xe5'":       "Line 4: this is not plain text",
		"\x00\x01":                      "Line 1: this is not plain text",
	} {
		b.upload(file).refuses(want)
		b.change("/settings/file", "text", file).refuses(want)
	}
	b.upload(strings.Repeat("#", node.MaxSettings+1)).refuses("over 1 MiB")
	b.upload(strings.Repeat("#", 2*node.MaxSettings)).refuses("1 MiB at most")
	b.change("/settings/file", "text", strings.Repeat("#", 2*node.MaxSettings)).is(http.StatusBadRequest)
	b.holds("")

	b.change("/settings/file", "text", "[node]\nretention_day = 5").saved()
	b.get("/settings").is(http.StatusOK, "1 line that the box does not understand")
	b.get("/settings/file").is(http.StatusOK, "Line 2: [node] retention_day is not a setting and has no effect; did you mean retention_days?")
}

func TestAStoredFileThatIsNotTOMLCanBeMended(t *testing.T) {
	b := newBench(t, peerA+"pull = “x”")
	b.get("/settings/tor").is(http.StatusSeeOther)
	b.get("/settings/file").is(http.StatusOK, "Line 5: the quotes are curly").submit("/settings/file", "text", peerB).saved()
	b.holds(peerB)
}

func TestThePageNamesNoProgram(t *testing.T) {
	const file = "[tor]\nprogram = \"/opt/tor\"\n"
	b := newBench(t, file)
	for _, text := range []string{"tor.program = 'other'", file + "transport_program = 'other'", "operator = {notify = 'other'}"} {
		b.change("/settings/file", "text", text).refuses("names a program to run")
		b.upload(text).refuses("names a program to run")
	}
	b.change("/settings/tor", "tor-program", "other", "was-tor-program", "/opt/tor").saved()
	b.holds(file)
	b.change("/settings/file", "text", file+"patience = 9").saved()
}

func TestAnEmptiedTextAsksFirst(t *testing.T) {
	b := newBench(t, peerB)
	question := b.change("/settings/file", "text", "\r\n").asks("all the present settings are forgotten")
	b.holds(peerB)
	question.agree().saved()
	b.holds("\n")
}

func TestWithoutTorAnOnionAddressIsRefusedInItsPlace(t *testing.T) {
	onion := strings.Repeat("a", 56) + ".onion"
	file := peerB + "[[peer]]\nname = 'far'\naddress = '" + onion + "'"
	b := newBench(t, "")
	b.NoTor = true
	b.upload(file).refuses("Line 6: [[peer]] 2: address is an onion address, which only Tor can reach")
	b.change("/settings/peers/new", "peer-name", "far", "peer-address", onion).refuses("marked below", "This is an onion address")
	b.change("/settings/sources", "network-sources", onion).refuses("marked below", "This has an onion address")
	b.holds("")

	b.NoTor = false
	b.change("/settings/file", "text", file).saved()
	b.NoTor = true
	b.get("/settings/file").is(http.StatusOK, "Line 6: [[peer]] 2: address is an onion address")
}

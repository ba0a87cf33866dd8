package nodelist

import (
	"crypto/sha256"
	"crypto/sha3"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

const someOnion = "hskm232uz3pnnliwm3cnp5q2kkpecbcq3r5u23ge734psgtnrugu4nqd.onion"

func TestRFC0064Section2_Addresses(t *testing.T) {
	for text, want := range map[string]string{
		someOnion: "onion:" + someOnion, "onion:" + someOnion: "onion:" + someOnion, " " + strings.ToUpper(someOnion) + ":119\n": "onion:" + someOnion,
		"onion:" + someOnion + ":563": "onion:" + someOnion + ":563", "test:127.0.0.1:1119": "test:127.0.0.1:1119", "localhost": "test:localhost:119",
		"test:1119": "test:test:1119", "[::1]:1119": "test:[::1]:1119", "test:[fe80::1%eth0]:1": "test:[fe80::1%eth0]:1", "fd00::1:1120": "test:[fd00::1]:1120",
	} {
		if got, err := ParseAddress(text); err != nil || got.String() != want {
			t.Errorf("%q gives %s (%v), not %s", text, got, err, want)
		}
	}
	for text, want := range map[string]error{
		"i2p:example.b32.i2p": ErrScheme, "rns:a1b2": ErrScheme, "new-1:x:119": ErrScheme, "onion:example.org": errOnion, someOnion[1:]: errOnion,
		someOnion + ".": errOnion, "www." + someOnion: errOnion, someOnion + ":0": errPort, "a:65536": errPort, "a:": errPort, "localhost:11x9": errPort, "test:localhost": errTestPort,
		"": errHost, "a b:1": errHost, "nntp://" + someOnion: errURL,
	} {
		if got, err := ParseAddress(text); !errors.Is(err, want) {
			t.Errorf("%q gives %v and %v, not %v", text, got, err, want)
		}
	}
}

func entries(t *testing.T, list string) (addresses []string) {
	nodes, err := ParseList([]byte(`{"v":1,"unknown":[],"nodes":[` + strings.ReplaceAll(list, "ONION", someOnion) + "]}\r\n"))
	if (err == nil) != (len(nodes) > 0) {
		t.Errorf("%d nodes and %v", len(nodes), err)
	}
	for _, node := range nodes {
		addresses = append(addresses, strings.TrimPrefix(node.Address.HostPort(), someOnion))
	}
	return addresses
}

func TestRFC0010Section2_BadEntriesDoNotSpoilAList(t *testing.T) {
	got := entries(t, `7, {}, {"address":"x.onion"}, {"address":"ONION","node_key":5,"name":[],"new":1}, {"address":"onion:ONION"}, {"address":"ONION:7"}`)
	if !slices.Equal(got, []string{":119", ":7"}) {
		t.Errorf("the entries are %q", got)
	}
	if got := entries(t, strings.Repeat("{},", maxNodes-1)+`{"address":"ONION:1"},{"address":"ONION:2"}`); !slices.Equal(got, []string{":1"}) {
		t.Errorf("the entries at the limit are %q", got)
	}
	for _, body := range []string{"", "[]", `{"v":1}`, `{"v":1,"nodes":[{}]}`, `{"v":2,"nodes":[{"address":"` + someOnion + `"}]}`} {
		if _, err := ParseList([]byte(body)); err == nil {
			t.Errorf("%q is taken for a list", body)
		}
	}
}

func TestRFC0064Section4_AnEntrysOnionAddressIsUsedAndNoOther(t *testing.T) {
	further := strings.Repeat(`"rns:ab",`, maxFurther-1)
	got := entries(t, `{"address":"i2p:x","addresses":["test:a:1","onion:ONION:1"]}, {"address":"test:a:1"}, {"address":"192.0.2.1:119"}, {"address":"test:ONION:2"},`+
		`{"address":"i2p:x","addresses":[`+further+`"ONION:3"]}, {"address":"i2p:x","addresses":[`+further+`"rns:ab","ONION:4"]}`)
	if !slices.Equal(got, []string{":1", ":3"}) {
		t.Errorf("the entries are %q", got)
	}
}

// A slip in copying one would show in the checksum that ends an onion address.
func TestThePublishedNodesAreWellFormed(t *testing.T) {
	for _, node := range Published() {
		raw, err := keys.FromB32(strings.TrimSuffix(node.Address.Host, ".onion"))
		if err != nil || !node.Address.IsOnion() || node.Key == (keys.Public{}) {
			t.Fatalf("%+v: %v", node, err)
		}
		if sum := sha3.Sum256(slices.Concat([]byte(".onion checksum"), raw[:32], raw[34:])); [2]byte(sum[:]) != [2]byte(raw[32:]) {
			t.Errorf("%s has a wrong checksum", node.Name)
		}
	}
}

func someDraft(t testing.TB) article.Message {
	self := Self{Name: "blåbær", Address: someOnion + ":119", Carries: canon.Object().With("groups", canon.Array(canon.String("alt.*"))), Contact: "inbox@rfozmgi7rxmiychh"}
	says, err := self.Says()
	if err != nil {
		t.Fatal(err)
	}
	draft, err := Draft("unseenet.nodes.announce@ph5fc5hop5232qsz", time.Date(2026, 12, 1, 13, 0, 0, 0, time.FixedZone("", 3600)), says)
	if err != nil {
		t.Fatal(err)
	}
	return draft
}

func TestRFC0055Section5_2_AnAnnouncement(t *testing.T) {
	draft, key := someDraft(t), articletest.Key("node")
	want := `{"address":"onion:` + someOnion + `","carries":{"groups":["alt.*"]},"contact":"inbox@rfozmgi7rxmiychh","date":"2026-12-01T12:00:00Z","name":"blåbær","v":1}`
	if draft.Body != want || draft.Get("Subject") != "node blåbær" || draft.Get("Content-Type") != "application/json" {
		t.Errorf("the draft is %+v", draft)
	}
	got, err := ParseAnnouncement(articletest.Sign(t, key, draft))
	if err != nil || got.Node != (Node{"blåbær", Address{someOnion, 119}, key.Public()}) || got.Stale(got.Date.Add(StaleAfter)) || !got.Stale(got.Date.Add(StaleAfter+time.Second)) {
		t.Errorf("it reads as %+v, %v", got, err)
	}
	for _, c := range []struct {
		old, new string
		good     bool
	}{
		{"onion:" + someOnion, "i2p:unknown", true}, {`"v":1`, `"v":1, "new":{}`, true}, {`"v":1`, `"v":2`, false},
		{"12:00:00Z", "12:01:00Z", true}, {"12:00:00Z", "12:01:01Z", false}, {"blåbær", strings.Repeat("å", maxName), true}, {"blåbær", strings.Repeat("å", maxName+1), false},
		{"blåbær", " ", false}, {`["alt.*"]`, `[]`, false}, {`"alt.*"`, `"alt.*@x"`, false}, {`"address"`, `"at"`, false},
		{`"v":1`, `"v":1,"addresses":[` + strings.Repeat(`"a:b",`, 7) + `"a:b"]`, true}, {`"v":1`, `"v":1,"addresses":[` + strings.Repeat(`"a:b",`, 8) + `"a:b"]`, false},
	} {
		changed := draft
		changed.Body = strings.Replace(draft.Body, c.old, c.new, 1)
		if _, err := ParseAnnouncement(articletest.Sign(t, key, changed)); (err == nil) != c.good {
			t.Errorf("with %s: %v", c.new, err)
		}
	}
	if _, err := (Self{Name: "a", Address: "127.0.0.1:1119"}).Says(); err == nil {
		t.Error("an address that hides nothing is announced")
	}
}

func TestRFC0055Section3_1_WhatANodeSaysThatItCarries(t *testing.T) {
	const alt, politics, inbox = "alt.test@abcdefghijklmnop", "dk.politik.x@abcdefghijklmnop", "inbox@abcdefghijklmnop"
	prefix := fmt.Sprintf("%X", sha256.Sum256([]byte(inbox)))[:2]
	for body, want := range map[string][]string{
		`{}`: {alt, politics, inbox}, `{"carries":{"groups":["alt.*","dk.*","!dk.politik.*"]}}`: {alt, inbox}, `{"carries":7}`: {inbox},
		`{"carries":{"groups":["*"],"key_bound":"none"}}`: {alt, politics}, `{"policy":{"excludes":"alt.*"}}`: {politics, inbox},
		`{"key_bound":["` + prefix + `"]}`: {alt, politics, inbox}, `{"key_bound":["` + prefix + `00000"]}`: {alt, politics},
	} {
		info, err := ParseInfo([]byte(body))
		if got := slices.DeleteFunc([]string{alt, politics, inbox}, func(g string) bool { return !info.Carried.Has(g) }); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s carries %q (%v)", body, got, err)
		}
	}
}

func TestRFC0020Section6_5_MinimumVersions(t *testing.T) {
	minimum := canon.Object().With("unseenet", canon.String("0.7.2")).With("other", canon.String("1.0"))
	for software, want := range map[string]bool{
		"unseenet 0.7.1": true, "unseenet 0.7.2": false, "unseenet 0.10": false, "unseenet 0.7": true, "unseenet 0.7.2.dev1": false,
		"other 1": false, "unseenet-box 0.1": false, "": false,
	} {
		if Outdated(software, minimum) != want {
			t.Errorf("%q is outdated: %t", software, !want)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{someOnion, "onion:" + someOnion + ":1", "test:[::1]:2", "a.b", "0", "i2p:x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseAddress(text)
		if err != nil {
			return
		}
		for _, form := range []string{a.String(), a.HostPort()} {
			if again, err := ParseAddress(form); err != nil || again != a {
				t.Fatalf("%q is written %q, which gives %v, %v", text, form, again, err)
			}
		}
	})
}

func FuzzBodies(f *testing.F) {
	draft := someDraft(f)
	f.Add(draft.Body)
	f.Add(`{"v":1,"key_bound":["a"],"policy":{"excludes":"*"},"software":"a 1.2","a":"1.3","nodes":[{"address":"i2p:x","addresses":["` + someOnion + `"]}]}`)
	a := articletest.Sign(f, articletest.Key("node"), draft)
	f.Fuzz(func(t *testing.T, body string) {
		nodes, _ := ParseList([]byte(body))
		changed := *a
		changed.Body = body
		if said, err := ParseAnnouncement(&changed); err == nil && said.Address != (Address{}) {
			nodes = append(nodes, said.Node)
		}
		if len(nodes) > maxNodes+1 || slices.ContainsFunc(nodes, func(n Node) bool { return !n.Address.IsOnion() }) {
			t.Fatalf("%q gives %v", body, nodes)
		}
		info, _ := ParseInfo([]byte(body))
		fields, _ := canon.Parse([]byte(body))
		_, _ = info.Carried.Has(a.Group), Outdated(info.Software, fields)
	})
}

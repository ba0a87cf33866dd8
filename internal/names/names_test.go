package names

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

func key(name string) keys.Public { return articletest.Key(name).Public() }
func onDay(n int) time.Time       { return time.Date(2027, 1, 1+n, 0, 0, 0, 0, time.UTC) }

func certify(t testing.TB, by, holder string, serial, issued int, fields string) string {
	return articletest.Certificate(t, articletest.Key(by), "annabel", key(holder), serial, onDay(issued), fields)
}

// recordOf trusts "registrar" and "replica", and has the certificates as the first client reads them in their group.
func recordOf(certificates ...string) Record {
	var list []canon.Value
	for _, text := range certificates {
		list = append(list, canon.String(text))
	}
	return Record{}.WithRegistrar([]keys.Public{key("registrar"), key("replica")}, canon.Nil()).with("names", "certs", canon.Array(list...))
}

func TestRFC0019Section5_1OnlyAWholeAndSignedCertificateIsRead(t *testing.T) {
	good := certify(t, "registrar", "anna", 3, 0, `"unknown":[1]`)
	c, err := ParseCertificate(good + "\r\n")
	if err != nil || c.Name != "annabel" || c.Key != key("anna") || c.Registrar != key("registrar") || c.Serial != 3 || !c.Expires.Equal(onDay(365)) || c.String() != good {
		t.Errorf("%v, %v", c, err)
	}
	for _, forged := range []string{strings.Replace(good, `"serial":3`, `"serial":4`, 1), certify(t, "stranger", "anna", 3, 0, fmt.Sprintf(`"registrar":%q`, key("registrar")))} {
		if _, err := ParseCertificate(forged); !errors.Is(err, errSignature) {
			t.Errorf("%s: %v", forged, err)
		}
	}
	for _, fields := range []string{
		`"v":2`, `"serial":0`, `"key":"x"`, `"issued":"today"`, `"expires":"2026-01-01T00:00:00Z"`, `"expires":"2028-01-03T00:00:00Z"`,
		`"name":"an"`, `"name":"1anna"`, `"name":"anna-"`, `"name":"an--na"`, `"name":"aNna"`, `"name":"anna.dk"`, `"name":"` + strings.Repeat("a", 33) + `"`,
		`"kind":"domain"`, `"x":"` + strings.Repeat("a", maxCertificate) + `"`,
	} {
		if _, err := ParseCertificate(certify(t, "registrar", "anna", 1, 0, fields)); !errors.Is(err, errForm) {
			t.Errorf("%.40s: %v", fields, err)
		}
	}
}

func TestRFC0029Section7NoSubNameIsAccepted(t *testing.T) {
	for _, fields := range []string{`"name":"anna@home","kind":"sub","parent":"home"`, `"name":"anna@home"`} {
		if held := recordOf(certify(t, "registrar", "anna", 1, 0, fields)).Held(key("anna")); len(held) > 0 {
			t.Errorf("%s gave %v", fields, held)
		}
	}
}

func TestRFC0019Section8_2ADisplayNameNeverLooksCertified(t *testing.T) {
	for from, want := range map[string]string{"Anna": "Anna", "@anna": "anna", "＠＠anna": "anna", "anna@home": "anna at home", "anna﹫home": "anna at home", "@": ""} {
		if got := Uncertified(from); got != want {
			t.Errorf("%q is shown as %q", from, got)
		}
	}
}

func TestRFC0019Section5_3WhichCertificateCounts(t *testing.T) {
	claim := func(id string, at int) string {
		return fmt.Sprintf(`"claim":%q,"claimed":%q`, id, onDay(at).Format(time.RFC3339))
	}
	own := certify(t, "registrar", "anna", 2, 10, claim("<b>", 10))
	for _, c := range []struct {
		other   string
		expires int
		ended   bool
	}{
		{certify(t, "replica", "anna", 3, 350, ""), 715, false},
		{certify(t, "registrar", "anna", 1, 20, ""), 375, false},
		{certify(t, "registrar", "anna", 1, 900, ""), 1265, false}, // registered anew
		{certify(t, "stranger", "anna", 3, 350, ""), 375, false},
		{certify(t, "stranger", "bo", 3, 350, fmt.Sprintf(`"registrar":%q`, key("registrar"))), 375, false},
		{certify(t, "registrar", "bo", 3, 350, ""), 375, true},
		{certify(t, "registrar", "bo", 1, 500, ""), 375, true},
		{certify(t, "registrar", "bo", 2, 9, claim("<c>", 9)), 375, true},
		{certify(t, "registrar", "bo", 2, 10, claim("<a>", 10)), 375, true},
		{certify(t, "registrar", "bo", 2, 10, claim("<c>", 10)), 375, false},
		{certify(t, "registrar", "bo", 2, 9, ""), 375, false}, // disputed, which is the registrar's to settle
	} {
		for _, r := range []Record{recordOf(own, c.other), recordOf(c.other, own)} {
			if held := r.Held(key("anna")); len(held) != 1 || !held[0].Expires.Equal(onDay(c.expires)) || held[0].Ended != c.ended {
				t.Errorf("beside %s: %v", c.other, held)
			}
		}
	}
}

func TestRFC0019Section6_6ARevocationOrAReleaseEndsAName(t *testing.T) {
	r := recordOf(certify(t, "registrar", "anna", 2, 10, ""))
	list := ParseRevocations(`{"revoked":[{"name":"annabel","serial":1},7,{"name":"annabel"},{"name":"annabel","serial":2}],"v":1}` + "\r\n")
	if !slices.Equal(list, []Revocation{{"annabel", 1}, {"annabel", 2}}) {
		t.Fatal(list)
	}
	released := func(at int) Record {
		return Record{r.With("pending", canon.Array(canon.Int(7), canon.Array(canon.String("annabel"), canon.String("release"), dateValue(onDay(at)))))}
	}
	for i, r := range []Record{r.WithRevocation(list[0]), released(9), r.WithRevocation(list[1]), released(11)} {
		if got := r.Held(key("anna"))[0].Ended; got != (i >= 2) {
			t.Errorf("%s: ended is %v", r.Canonical(), got)
		}
	}
}

func TestRFC0019Section6_1EachReplicasCertificateIsKeptUntilOutdated(t *testing.T) {
	first, second, twin := certify(t, "registrar", "anna", 1, 0, ""), certify(t, "registrar", "anna", 2, 340, ""), certify(t, "replica", "anna", 2, 340, "")
	forged := strings.Replace(second, `"serial":2`, `"serial":9`, 1)
	r := recordOf(first, forged, "another kind")
	for _, text := range []string{first, second, first, twin, second, certify(t, "stranger", "anna", 3, 341, "")} {
		c, _ := ParseCertificate(text)
		r = r.WithCertificate(c, key("anna"))
	}
	want := []canon.Value{canon.String(second), canon.String(twin)}
	if !r.Get("seen").Get(key("anna").String()).Equal(canon.Array(want...)) || !r.Get("names").Get("certs").Equal(sorted(append(want, canon.String("another kind")))) {
		t.Errorf("%s", r.Canonical())
	}
	if held := r.WithRegistrar([]keys.Public{key("replica")}, canon.Nil()).Held(key("anna")); len(held) != 1 || held[0].Registrar != key("replica") {
		t.Errorf("with one replica left: %v", held)
	}
}

func FuzzCertificate(f *testing.F) {
	f.Add(certify(f, "registrar", "anna", 1, 0, `"claim":"<a>","claimed":"2027-01-01T00:00:00Z"`))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := unverified(text)
		if err == nil && (c.String() != strings.TrimRight(text, "\r\n") || c.compare(c) != 0 || Uncertified(c.Name) != c.Name) {
			t.Errorf("%q was read as %v", text, c)
		}
		if got, err := ParseCertificate(text); err == nil && (got.Serial != 1 || got.Name != "annabel") {
			t.Errorf("%q was never signed", text)
		}
	})
}

func FuzzRevocations(f *testing.F) {
	f.Add(`{"revoked":[{"name":"annabel","serial":1}],"v":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, entry := range ParseRevocations(text) {
			if name, ok := RefusedIn("name " + entry.Name + ": refused"); !ok || name != entry.Name {
				t.Errorf("%q has %q", text, entry.Name)
			}
		}
	})
}

// FuzzRecord shows that no damage to a record keeps a name from being learnt and renewed.
func FuzzRecord(f *testing.F) {
	f.Add(recordOf(certify(f, "registrar", "anna", 1, 0, "")).WithRenewal("annabel", onDay(1)).WithRefusal("annabel", onDay(2), "no").Canonical())
	newest, _ := ParseCertificate(certify(f, "registrar", "anna", 2, 340, ""))
	f.Fuzz(func(t *testing.T, text []byte) {
		v, _ := canon.Parse(text)
		r := Record{v}.WithRegistrar([]keys.Public{key("registrar")}, canon.Nil()).WithCertificate(newest, key("anna")).WithRenewal("annabel", onDay(700))
		if held := r.Held(key("anna")); len(held) != 1 || held[0].Serial != 2 || !held[0].Asked.Equal(onDay(700)) {
			t.Errorf("%s gave %v", text, held)
		}
	})
}

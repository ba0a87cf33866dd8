package article

import "testing"

const usualDate = "Mon, 02 Nov 2026 09:30:00 +0000"

func sameByEitherWay(t *testing.T, text string) {
	t.Helper()
	got, ok := parseDate(text)
	if want, wantOK := parseLooseDate(text); ok != wantOK || ok && !got.Equal(want) {
		t.Errorf("%q is %v, %v; want %v, %v", text, got, ok, want, wantOK)
	}
}

func TestTheUsualDateIsNoSpecialCase(t *testing.T) {
	const marks = "0369 ,.:+-mN"
	for at := range len(usualDate) - 1 {
		for _, first := range marks {
			for _, second := range marks {
				sameByEitherWay(t, usualDate[:at]+string(first)+string(second)+usualDate[at+2:])
			}
		}
	}
}

func FuzzUsualDate(f *testing.F) {
	f.Add(usualDate)
	f.Add("Mon, 02 Nov 0026  9:30:00 +0000")
	f.Fuzz(sameByEitherWay)
}

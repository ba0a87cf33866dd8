package tty

import "testing"

func TestNothingSteersBreaksOrReordersALine(t *testing.T) {
	if got := Line("blå\x1b[2J\u009ba\nb\u2028c\u202ed\u2066e"); got != "blå [2J a b c d e" {
		t.Errorf("got %+q", got)
	}
	if got := string(JSON([]byte("\"å\u009b\u202e\"\n"))); got != `"å\u009b\u202e"`+"\n" {
		t.Errorf("got %+q", got)
	}
}

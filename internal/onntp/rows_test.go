package onntp_test

import (
	"fmt"
	"testing"
)

func TestOnlyRowsThatWereAskedForAreTaken(t *testing.T) {
	const refused = "the node lists articles out of order; use another"
	for says, want := range map[string]string{
		"225\r\n2 a b \r\n3\r\n5\t c\r\n.\r\n": `2"a b"3""5"c"<nil>`,
		"423 none\r\n":                         "<nil>",
		"225\r\n1 a\r\n.\r\n":                  refused,
		"225\r\n6 a\r\n.\r\n":                  refused,
		"225\r\n2 a\r\n2 a\r\n.\r\n":           `2"a"` + refused,
		"225\r\ntwo a\r\n.\r\n":                refused,
	} {
		got := ""
		err := connect(t, says).Headers("Subject", 2, 5, func(number int64, value string) { got += fmt.Sprintf("%d%q", number, value) })
		if got += fmt.Sprint(err); got != want {
			t.Errorf("%q gave %s, want %s", says, got, want)
		}
	}
}

func TestAnOverviewKeepsItsEmptyFields(t *testing.T) {
	got := ""
	err := connect(t, "224\r\n1\t\tfrom\t\r\n.\r\n").Overviews(1, 1, func(_ int64, fields string) { got = fields })
	if err != nil || got != "\tfrom\t" {
		t.Errorf("%q, %v", got, err)
	}
}

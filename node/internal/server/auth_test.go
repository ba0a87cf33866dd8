package server

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/settings"
)

// The exchanges were recorded with the first implementation, under throwaway keys.
func TestPeerKeyVectors(t *testing.T) {
	var vectors struct {
		Exchanges []struct {
			Name, Claim, Challenge, Proof string
			Code                          int
		}
	}
	file, err := os.ReadFile("testdata/peer_auth.json")
	if err != nil || json.Unmarshal(file, &vectors) != nil || len(vectors.Exchanges) == 0 {
		t.Fatal("no vectors: ", err)
	}
	seed, _ := hex.DecodeString("9918ee77df42fe36ffc672c049dcb6ecbff3005ccbaee470398d2ed83a61e7bd")
	listed, _ := keys.ParsePublic("ed25519:g4vsgioatndylgjr46ssbb3lfl4adaaafrqb2ycoizi3zgy6vena")
	for _, v := range vectors.Exchanges {
		t.Run(v.Name, func(t *testing.T) {
			nonce, _ := keys.FromB64(strings.Fields(v.Challenge)[2])
			c := start(t, func(s *setup) {
				s.Peers = []settings.Peer{{Name: "node-b", Key: &listed}}
				s.options = func(_ *fixture, o *Options) { o.Key, o.Random = keys.FromSeed([32]byte(seed)), bytes.NewReader(nonce) }
			}).dial()
			c.ask(v.Claim, v.Challenge)
			c.ask(v.Proof, fmt.Sprint(v.Code, " "))
			c.ask(v.Proof, "482 ")
			c.ask("CHECK "+unknownID, map[int]string{281: "238 ", 481: "480 "}[v.Code])
			c.ask("DATE", "111 ")
		})
	}
}

func TestFailedLogins(t *testing.T) {
	key := articletest.Key("keyed").Public()
	f := start(t, func(s *setup) { s.Peers = append(s.Peers, settings.Peer{Name: "keyed", Key: &key, Password: "unused"}) })
	c := f.dial()
	c.ask("AUTHINFO PASS early", "482 ")
	c.ask("AUTHINFO USER", "501 ")
	c.ask("XUN-PEER ed25519:short", "501 malformed key")
	if first := c.ask("XUN-PEER "+key.String(), "383 "); first == c.ask("XUN-PEER "+key.String(), "383 ") {
		t.Error("a challenge was given twice")
	}
	for _, try := range [][2]string{{"friend", "guess"}, {"nobody", "open sesame"}, {"keyed", "unused"}} {
		c.ask("AUTHINFO USER "+try[0], "381 ")
		c.ask("AUTHINFO PASS "+try[1], "481 ")
	}
	c.hungUp()
	if log := f.log.String(); strings.Count(log, "\n") != 1 || strings.Contains(log, "sesame") {
		t.Errorf("want one line without secrets, got %q", log)
	}
}

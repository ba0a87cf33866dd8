package onntp_test

import (
	"bufio"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

// talkToPeer gives a peer's answers to use, one for each command, and returns the commands.
func talkToPeer(t *testing.T, answers []string, use func(*onntp.Client)) (commands []string) {
	near, far := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer far.Close()
		lines := bufio.NewScanner(far)
		_, _ = io.WriteString(far, "200 ready\r\n")
		for _, answer := range append([]string{"101 list\r\nUNSEENET-PEERKEY\r\nUNSEENET-BLOB 9\r\n.\r\n"}, answers...) {
			if lines.Scan() {
				commands = append(commands, lines.Text())
				_, _ = io.WriteString(far, answer)
			}
		}
	}()
	c, err := onntp.Dial(t.Context(), func(context.Context, string) (net.Conn, error) { return near, nil }, "node", time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	use(c)
	c.Close()
	<-done
	return commands[1:]
}

// peerAuth is an exchange that the reference node accepted.
type peerAuth struct {
	Seed                    string `json:"seed_hex"`
	Claim, Challenge, Proof string
	own                     keys.Private
	theirs                  keys.Public
}

func readPeerAuth(t testing.TB) (v peerAuth) {
	if file, _ := os.ReadFile("testdata/peer_auth.json"); json.Unmarshal(file, &v) != nil {
		t.Fatal("testdata/peer_auth.json cannot be read")
	}
	seed, _ := hex.DecodeString(v.Seed)
	v.own = keys.FromSeed([32]byte(seed))
	v.theirs, _ = keys.ParsePublic(strings.Fields(v.Challenge)[1])
	return v
}

func TestProveKey(t *testing.T) {
	v := readPeerAuth(t)
	for _, c := range []struct {
		theirs  keys.Public
		verdict string
		err     error
		sent    []string
	}{
		{v.theirs, "281 welcome", nil, []string{v.Claim, v.Proof}},
		{v.theirs, "481 no", onntp.ErrNotPeer, []string{v.Claim, v.Proof}},
		{v.own.Public(), "281 welcome", onntp.ErrWrongNode, []string{v.Claim}},
	} {
		var err error
		sent := talkToPeer(t, []string{v.Challenge + "\r\n", c.verdict + "\r\n"}, func(client *onntp.Client) { err = client.ProveKey(v.own, c.theirs) })
		if !errors.Is(err, c.err) || !slices.Equal(sent, c.sent) {
			t.Errorf("got %v after %q, want %v after %q", err, sent, c.err, c.sent)
		}
	}
	if err := connect(t, "").ProveKey(v.own, v.theirs); !errors.Is(err, onntp.ErrWrongNode) {
		t.Errorf("a node without a key: %v", err)
	}
}

func TestLogInNeverRepeatsThePassword(t *testing.T) {
	for _, verdict := range []string{"481 sesame is wrong", "400 sesame", "500 AUTHINFO PASS sesame?", "sesame"} {
		talkToPeer(t, []string{"381 go on\r\n", verdict + "\r\n"}, func(c *onntp.Client) {
			if err := c.LogIn("me", "sesame"); err == nil || strings.Contains(err.Error(), "sesame") {
				t.Errorf("%s: got %v", verdict, err)
			}
		})
	}
}

// FuzzChallenge wants no proof given to any but the node that was meant.
func FuzzChallenge(f *testing.F) {
	v := readPeerAuth(f)
	for _, challenge := range []string{v.Challenge, v.Challenge[:len(v.Challenge)-2], "383", "383 ed25519: x"} {
		f.Add(challenge)
	}
	f.Fuzz(func(t *testing.T, challenge string) {
		challenge, _, _ = strings.Cut(challenge, "\n")
		sent := talkToPeer(t, []string{challenge + "\r\n", "281 welcome\r\n"}, func(c *onntp.Client) { _ = c.ProveKey(v.own, v.theirs) })
		if len(sent) > 1 && !strings.Contains(strings.ToLower(challenge), v.theirs.String()[:50]) {
			t.Fatalf("answered with %q", sent[1])
		}
	})
}

// FuzzBlob wants the blob that was asked for, or an error.
func FuzzBlob(f *testing.F) {
	const file = "\r\n.\r\n\x00"
	ref := blob.Ref{ID: blob.ID([]byte(file)), Size: int64(len(file))}
	good := fmt.Sprintf("226 %d %s\r\n%s", ref.Size, ref.ID, file)
	for _, answer := range []string{good, good[:len(good)-1], "226 6 x\r\nforged", "226 99999999999 x\r\n", "226 -1\r\n", "430 no\r\n", "436 soon\r\n"} {
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		talkToPeer(t, []string{answer}, func(c *onntp.Client) {
			data, err := c.Blob(ref)
			lacking := answer == "430 no\r\n" || answer == "436 soon\r\n"
			if err == nil && string(data) != file || err != nil && answer == good || lacking && !errors.Is(err, onntp.ErrNoBlob) {
				t.Errorf("got %q, %v", data, err)
			}
		})
	})
}

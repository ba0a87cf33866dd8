package tor

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"
)

// answerLimit is generous, for Tor answers nothing while it parses its directory on a slow board.
const answerLimit = 2 * time.Minute

// control is a connection to Tor's control port, for one goroutine. Closing conn interrupts it.
type control struct {
	conn net.Conn
	in   *bufio.Reader
	// event gets the first line of each event, as it is met by ask or await.
	event func(line string)
}

func newControl(conn net.Conn) *control {
	return &control{conn: conn, in: bufio.NewReaderSize(conn, maxLine), event: func(string) {}}
}

// ask sends a command. If Tor refuses it, the error is the reply.
func (c *control) ask(command string) (reply, error) {
	if strings.ContainsAny(command, "\r\n\x00") {
		return reply{}, errors.New("a command to Tor is one line")
	}
	if err := c.conn.SetDeadline(time.Now().Add(answerLimit)); err != nil {
		return reply{}, err
	}
	if _, err := io.WriteString(c.conn, command+"\r\n"); err != nil {
		return reply{}, err
	}
	for {
		switch r, err := readReply(c.in); {
		case err != nil:
			return r, err
		case r.code/100 == classEvent:
			c.event(r.lines[0])
		case r.code/100 != classDone:
			return r, r
		default:
			return r, nil
		}
	}
}

func refused(err error) bool {
	_, is := errors.AsType[reply](err)
	return is
}

// await returns after the next event, or the limit.
func (c *control) await(limit time.Duration) error {
	if err := c.conn.SetDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	if _, err := c.in.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	if err := c.conn.SetDeadline(time.Now().Add(answerLimit)); err != nil {
		return err
	}
	r, err := readReply(c.in)
	if err == nil {
		c.event(r.lines[0])
	}
	return err
}

// authenticate uses the password if there is one, and else what Tor offers (control-spec section 3.21).
func (c *control) authenticate(password string, random io.Reader) error {
	info, err := c.ask("PROTOCOLINFO 1")
	if err != nil {
		return err
	}
	_, offer := fields(info.after("AUTH "))
	methods, proof := strings.Split(offer["METHODS"], ","), []byte(password)
	switch {
	case password != "" && slices.Contains(methods, "HASHEDPASSWORD"):
	case slices.Contains(methods, "NULL"):
		proof = nil
	case slices.Contains(methods, "SAFECOOKIE"):
		if proof, err = c.challenge(offer["COOKIEFILE"], random); err != nil {
			return err
		}
	default:
		return errors.New("it asks for a password")
	}
	if _, err = c.ask(strings.TrimSpace("AUTHENTICATE " + hex.EncodeToString(proof))); refused(err) {
		return errors.New("it refused the password or cookie")
	}
	return err
}

// challenge has Tor prove that it knows the cookie first, so that naming a file does not
// get its content sent (control-spec section 3.24).
func (c *control) challenge(cookieFile string, random io.Reader) (proof []byte, err error) {
	const size = 32
	if info, err := os.Stat(cookieFile); err == nil && (!info.Mode().IsRegular() || info.Size() != size) {
		return nil, errors.New("the file that it names is no cookie")
	}
	cookie, err := os.ReadFile(cookieFile)
	if err != nil {
		return nil, fmt.Errorf("its cookie cannot be read: %w", err)
	}
	ours := make([]byte, size)
	if _, err := io.ReadFull(random, ours); err != nil {
		return nil, err
	}
	answer, err := c.ask("AUTHCHALLENGE SAFECOOKIE " + hex.EncodeToString(ours))
	if err != nil {
		return nil, err
	}
	_, pairs := fields(answer.lines[0])
	theirs, _ := hex.DecodeString(pairs["SERVERNONCE"]) // the hash fails on what is not hex
	hash, _ := hex.DecodeString(pairs["SERVERHASH"])
	sum := func(direction string) []byte {
		mac := hmac.New(sha256.New, []byte("Tor safe cookie authentication "+direction+" hash"))
		mac.Write(bytes.Join([][]byte{cookie, ours, theirs}, nil))
		return mac.Sum(nil)
	}
	if !hmac.Equal(hash, sum("server-to-controller")) {
		return nil, errors.New("it does not know its own cookie")
	}
	return sum("controller-to-server"), nil
}

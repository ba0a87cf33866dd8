package onntp

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"unseenet-box/internal/keys"
)

// maxRows bounds a list whose range the node has chosen.
const maxRows = 1 << 20

// Headers hands over one header of the selected group's articles in a range, by rising number (RFC 3977 section 8.5).
func (c *Client) Headers(name string, from, to int64, use func(number int64, value string)) error {
	return c.rows("HDR "+name, 225, from, to, func(number int64, value string) { use(number, keys.TrimSpace(value)) })
}

// Overviews is Headers for the fields of the overview, which tabs part (RFC 3977 section 8.3).
func (c *Client) Overviews(from, to int64, use func(number int64, fields string)) error {
	return c.rows("OVER", 224, from, to, use)
}

func (c *Client) rows(command string, code int, from, to int64, use func(number int64, rest string)) error {
	if from = max(from, 0); from > to {
		return nil
	}
	last := from - 1
	err := c.List(fmt.Sprintf("%s %d-%d", command, from, to), code, maxRows, func(line string) error {
		digits, rest := line, ""
		if end := strings.IndexAny(line, " \t"); end >= 0 {
			digits, rest = line[:end], line[end+1:]
		}
		number, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || number <= last || number > to {
			return errors.New("the node lists articles out of order; use another")
		}
		last = number
		use(number, rest)
		return nil
	})
	if answer, _ := errors.AsType[Answer](err); answer.Code == 423 {
		return nil // none of them is held
	}
	return err
}

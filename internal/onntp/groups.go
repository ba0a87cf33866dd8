package onntp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Group is a node's answer to GROUP.
type Group struct{ Count, Low, High int64 }

var (
	// ErrNoGroup is a group that the node does not carry, or that has expired.
	ErrNoGroup = errors.New("the node does not carry the group")
	// ErrRemoved is a group that its owner has removed, for good (UN-RFC 0013).
	ErrRemoved = errors.New("the group was removed by its owner")
)

// Group selects a group.
func (c *Client) Group(id string) (Group, error) {
	answer, err := c.Ask("GROUP "+id, 211)
	switch {
	case answer.Code == 411 && strings.Contains(answer.Text, "removed by its owner"):
		return Group{}, ErrRemoved
	case answer.Code == 411:
		return Group{}, ErrNoGroup
	case err != nil:
		return Group{}, err
	}
	var g Group
	if _, err := fmt.Sscan(answer.Text, &g.Count, &g.Low, &g.High); err != nil {
		return Group{}, answer
	}
	return g, nil
}

// Manifests fetches the current manifests of different groups (UN-RFC 0041),
// unchecked. A group that the node does not serve is left out.
func (c *Client) Manifests(groups []string) (map[string][]byte, error) {
	found := map[string][]byte{}
	if err := c.EachManifest(groups, func(group string, raw []byte) { found[group] = raw }); err != nil {
		return nil, err
	}
	return found, nil
}

// EachManifest is Manifests for one manifest at a time.
func (c *Client) EachManifest(groups []string, use func(group string, raw []byte)) error {
	batch := c.Number("UNSEENET-MANIFESTS", 0)
	if batch < 1 {
		return errors.New("the node cannot look manifests up; use one with unseenet 0.5.0 or later")
	}
	for len(groups) > 0 {
		asked := groups[:min(batch, len(groups))]
		again, err := c.askManifests("XUN-MANIFESTS", asked, use)
		if err != nil {
			return err
		}
		if len(again) == len(asked) {
			return errors.New("the node put off every manifest that was asked for")
		}
		groups = append(again, groups[len(asked):]...)
	}
	return nil
}

// NewestCapability is a box's own. One that has it answers XUN-NEWEST.
const NewestCapability = "UNSEENET-NEWEST"

// HiddenCapability is what a box whose place is secret tells the clients on its own host.
const HiddenCapability = "UNSEENET-HIDDEN"

// ErrCutOff is a box's word that it cannot ask the network.
var ErrCutOff = errors.New("it cannot ask the network")

// Newest is Manifests for one key's groups, as the network has them now and not as a box holds them.
func (c *Client) Newest(groups []string) (map[string][]byte, error) {
	found := map[string][]byte{}
	again, err := c.askManifests("XUN-NEWEST", groups, func(group string, raw []byte) { found[group] = raw })
	if answer, ok := errors.AsType[Answer](err); ok && answer.Code == 436 {
		return nil, fmt.Errorf("%w: %s", ErrCutOff, answer.Text)
	} else if len(again) > 0 {
		return nil, errors.New("the node put off a manifest that was asked for")
	}
	return found, err
}

// askManifests makes one request, and gives the groups to ask for again (section 2.3).
func (c *Client) askManifests(command string, groups []string, use func(group string, raw []byte)) (again []string, err error) {
	var request bytes.Buffer
	for _, group := range groups {
		request.WriteString(Printable(group) + "\r\n")
	}
	if err := cmp.Or(c.Send(command), c.SendBlock(request.Bytes())); err != nil {
		return nil, err
	}
	if _, err := c.Expect(296); err != nil {
		return nil, err
	}
	for _, group := range groups {
		answer, err := c.ReadAnswer()
		if err != nil {
			return nil, err
		}
		switch words := strings.Fields(answer.Text); {
		case answer.Code == 220 && len(words) >= 3 && words[2] == group:
			raw, err := c.ReadBlock(MaxServed)
			if err != nil {
				return nil, err
			}
			use(group, raw)
		case answer.Code == 431:
			again = append(again, group)
		case answer.Code != 411:
			return nil, answer
		}
	}
	return again, nil
}

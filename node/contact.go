package node

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
	"unseenet-box/node/internal/store"
)

// notifiedSubject files, for the contact inbox, the last number that the operator was told of.
const notifiedSubject = "notified"

// watchContact runs the notify command when the operator's inbox has new
// messages (UN-RFC 0011 section 5), at most once a minute.
func (n *Node) watchContact(ctx context.Context) {
	for {
		changed := n.store.Changed()
		ran, err := n.notify(ctx)
		if err != nil {
			n.options.Log.Warn("the notify command in [operator] failed, and will be tried again", "error", err)
		}
		if ran || err != nil {
			if !idle.Sleep(ctx, time.Minute) {
				return
			}
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (n *Node) notify(ctx context.Context) (ran bool, err error) {
	contact := n.options.Settings.all.Operator.Contact
	fact, _ := n.store.Fact(notifiedSubject, contact) // without one, every message is new
	told, _ := strconv.ParseInt(string(fact.Value), 10, 64)
	if g, _ := n.store.Group(contact); g.High <= told {
		return false, nil
	}
	all, fresh, last, err := n.countMessages(contact, told)
	if err == nil && fresh > 0 {
		err = n.runNotify(ctx, all, fresh)
	}
	if err != nil || last <= told {
		return false, err
	}
	return fresh > 0, n.store.Update(func(tx *store.Tx) error {
		return tx.PutFact(store.Fact{Subject: notifiedSubject, Item: contact, Value: strconv.AppendInt(nil, last, 10), Group: contact})
	})
}

func (n *Node) countMessages(group string, told int64) (all, fresh int, last int64, err error) {
	const page = 256
	for {
		entries, err := n.store.Entries(group, last+1, math.MaxInt64, page)
		if err != nil || len(entries) == 0 {
			return all, fresh, last, err
		}
		for _, entry := range entries {
			last = entry.Number
			stored, _ := n.store.Article(entry.ID) // it may have gone just now
			if m, err := article.ParseMessage(stored.Raw); err != nil || len(m.Control()) > 0 {
				continue
			}
			if all++; last > told {
				fresh++
			}
		}
	}
}

// runNotify uses no shell, and hands on counts but none of our secrets.
func (n *Node) runNotify(ctx context.Context, all, fresh int) error {
	words, err := shellquote.Split(n.options.Settings.all.Operator.Notify)
	if err != nil || len(words) == 0 {
		return errors.New("it is empty or has an unclosed quote")
	}
	// A stop waits for it, or the operator would be told twice.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "UNSEENET_") }),
		"UNSEENET_NODE="+n.options.Settings.all.Name,
		fmt.Sprintf("UNSEENET_CONTACT_MESSAGES=%d", all),
		fmt.Sprintf("UNSEENET_CONTACT_NEW=%d", fresh))
	return cmd.Run()
}

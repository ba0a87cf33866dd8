package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/postage"
)

const welcome, garden, kitchen = "demo.welcome", "demo.garden", "demo.kitchen"

// neighbour gives a key that anybody can work out, so that Group IDs are the same in every demo.
func neighbour(name string) keys.Private { return keys.FromSeed(sha256.Sum256([]byte("demo " + name))) }

func groupID(name string) string { return manifest.GroupID(name, neighbour("Ada").Public()) }

type post struct{ from, subject, body string }

// poster signs articles and hands them to the box.
type poster struct {
	ctx    context.Context
	client *onntp.Client
	now    time.Time
}

func (p poster) post(author keys.Private, draft article.Message) error {
	a, err := article.Sign(p.ctx, draft, author, postage.Floor)
	if err != nil {
		return err
	}
	return p.client.Post(a.Raw)
}

func (p poster) fillGroups() error {
	return errors.Join(
		p.fillGroup(welcome, "Welcome to the box",
			post{"Ada", "Start here", "This box keeps the household's groups. Nobody outside learns what you read in them."},
			post{"Ben", "Docking a stick", "A docked stick is synced with your other devices, and what is about to expire is renewed."}),
		p.fillGroup(garden, "Gardens and allotments",
			post{"Ben", "Tomatoes in a north window", "Mine are tall, pale and without a single flower. Is there hope?"},
			post{"Chidi", "Seeds to swap", "I have far too many runner beans, and would like some dill."},
			post{"Ada", "Frost on Thursday", "Bring the lemon tree in."}),
		p.fillGroup(kitchen, "What is for dinner?",
			post{"Chidi", "Rugbrød", "Two days of waiting, ten minutes of work."}),
	)
}

// fillGroup leaves a group alone that the box has, or has had.
func (p poster) fillGroup(name, title string, posts ...post) error {
	id, owner := groupID(name), neighbour("Ada")
	if _, err := p.client.Group(id); err == nil || errors.Is(err, onntp.ErrRemoved) {
		return nil
	}
	fields := firstManifest(name, manifest.Open, owner).With("title", canon.String(title)).With("min_pow", canon.Int(6))
	err := p.post(owner, manifest.Draft(id, fields, p.now))
	if _, refused := errors.AsType[*article.Refusal](err); refused { // the user has dropped it, or changed the settings
		fmt.Printf("The box does not take %s: %v\n", id, err)
		return nil
	}
	for _, post := range posts {
		if err == nil {
			err = p.post(neighbour(post.from), article.Draft(id, p.now, post.body).With("From", post.from).With("Subject", post.subject))
		}
	}
	return err
}

func firstManifest(name string, kind manifest.Type, owner keys.Private) canon.Value {
	return keybound.FirstBody(owner.Public(), name, kind).With("serial", canon.Int(1))
}

package simulation

import (
	"slices"
	"testing"
	"time"
)

func TestRFC0038Section5EachRankSendsAStaggerLater(t *testing.T) {
	for rank := range 3 {
		w, _ := scene(t, 3)
		g := w.gateways[rank]
		g.policy.MaxDelay = 0
		a := w.submit("cat", "out")
		if g.works(); rank > 0 {
			w.wait(time.Duration(rank)*stagger - time.Second)
			g.works()
			w.hasSent()
			w.wait(time.Second)
			g.works()
		}
		w.hasSent("out")
		equal(t, "approved", g.node.serves(a.ID), true)
	}
}

func TestRFC0038Section4TheDelayIsForExportsAndTheStaggerComesOnTop(t *testing.T) {
	const most = 10 * time.Minute
	var delays []time.Duration
	w, first := scene(t, 2)
	for _, g := range w.gateways {
		g.policy.MaxDelay, g.policy.Interval = most, time.Hour
	}
	m := w.relay.say("ann", "in")
	first.works()
	w.importOf(m)
	for range 5 {
		w.submit("cat", w.now.String())
		delays = append(delays, w.gateways[1].works().Sub(w.now)-stagger)
		w.wait(most + stagger)
		w.gateways[1].works()
	}
	if slices.Min(delays) <= 0 || slices.Max(delays) > most || slices.Min(delays) == slices.Max(delays) {
		t.Errorf("beyond its stagger, rank 1 waits %v", delays)
	}
}

func TestRFC0038Section5WhatTheGroupHoldsIsNotSentThoughTheSourceLacksIt(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	a := w.submit("cat", "out")
	second.works()
	first.works()
	w.relay.exportsOf(a.ID)[0].gone = true
	w.wait(stagger)
	second.works()
	w.holds("out")
	w.hasSent()
}

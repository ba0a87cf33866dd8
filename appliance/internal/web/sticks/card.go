package sticks

import (
	"unseenet-box/appliance/internal/desk"
	queue "unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
)

// card is one stick in words.
type card struct {
	queue.View
	Tone, Heading, Text string
	// Caution is about the stick's file system.
	Caution string
	// Working shows a bar, and Mine a way to the person's screens.
	Working, Mine bool
	// Form is how the passphrase is asked for: "", "open" or "folded".
	Form    string
	Refused string
	Several bool
}

func cardOf(v queue.View, busy, mounted bool) card {
	c := card{View: v, Caution: caution(v.Condition)}
	switch v.State {
	case queue.Looking:
		c.Heading, c.Working = "Looking at the stick", true
	case queue.NoVault:
		c.Tone, c.Heading = "warn", "This stick cannot be docked"
	case queue.Locked:
		c.Heading, c.Form = "Unlock your stick", "open"
		if busy {
			c.Heading, c.Text = "This stick waits its turn", "Another one is being docked. This page will ask for your passphrase when that is done."
		}
	case queue.Waiting:
		c.Heading, c.Text, c.Working = "This stick waits its turn", "It is paired, and is docked by itself. Leave it in.", true
	case queue.Open:
		c.open()
	case queue.Staying:
		c.Heading, c.Form = "Leave the stick in", "folded"
	case queue.Done:
		c.Tone, c.Heading, c.Text, c.Form = "good", "Safe to remove", "The stick is synced, saved and locked.", "folded"
	case queue.Troubled:
		c.Tone, c.Heading, c.Form = "warn", "Safe to remove, but not all was done", "open"
		c.Text = "Nothing is lost. Unlock the stick to see what is wrong, and to try again."
	case queue.Failed:
		c.Tone, c.Heading, c.Form = "bad", "This stick was not docked", "open"
	}
	if mounted && (v.State == queue.Done || v.State == queue.Troubled) {
		c.Text += " Eject it on this computer as you usually do."
	}
	if busy {
		c.Form = ""
	}
	return c
}

// caution comes before the passphrase is asked for, since unlocking writes.
func caution(c hw.Condition) string {
	const pulled = "This stick was last taken out without being ejected"
	switch {
	case c.Protected:
		return "This stick is write-protected, so the box can save nothing on it. Slide its switch. If it has none, it is worn out: copy its files to a new one."
	case c.Unfinished:
		return pulled + ", and its last changes are unfinished. If you go on, the box first finishes them, as a computer would."
	case c.Dirty:
		return pulled + ". It is probably sound, and you can go on, which writes to it. The box repairs nothing: to be sure, and to end this notice, have a computer check it."
	}
	return ""
}

func (c *card) open() {
	switch {
	case c.Yours && c.Phase != desk.Unlocking:
		c.Heading, c.Mine = "Your stick is unlocked", true
	case c.Attended && (c.Phase == desk.Settled || c.Phase == desk.Unsettled):
		c.Heading = "This stick is in use"
		c.Text = "Somebody has unlocked it in another browser. It locks when they eject it or leave it alone for a while."
	default:
		c.Heading, c.Text, c.Working = "Docking", "Leave the stick in until this page and the light say that it is safe to remove.", true
	}
}

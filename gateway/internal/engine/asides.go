package engine

import (
	"fmt"
)

const (
	maxAsides = 1000
	maxWhy    = 300
)

// setAside shows the operator a message that did not cross. The oldest makes room.
func (e *Engine) setAside(a aside) {
	a.At, a.Why, a.Author = e.o.Now(), line(a.Why, maxWhy), line(a.Author, maxWhy)
	e.asides.Put(fmt.Sprintf("%016x", e.serial()), a)
	if e.state.Asides++; e.state.Asides > maxAsides {
		for key, oldest := range e.asides.All() {
			e.forgetAside(key, oldest)
			break
		}
	}
	e.o.Log.Warn("the gateway has set a message aside; its status says why")
}

func (e *Engine) forgetAside(key string, a aside) {
	e.asides.Delete(key)
	e.state.Asides--
	if a.Releasable {
		e.dropText(a.ID)
	}
}

func (e *Engine) dropAside(id string) {
	for key, a := range e.asides.All() {
		if a.ID == id && a.Releasable {
			e.forgetAside(key, a)
		}
	}
}

// park moves a message from the queue to those that are set aside.
func (e *Engine) park(id string, a aside) {
	o, _ := e.origins.Get(id)
	if o.Queued == "" {
		return
	}
	m, _ := e.messages.Get(id)
	raw, signed := e.signed.Get(id)
	e.dequeue(id, &o)
	e.putOrigin(id, o)
	if a.ID, a.Author = id, o.Author; a.Releasable {
		if e.messages.Put(id, m); signed {
			e.signed.Put(id, raw)
		}
	}
	e.setAside(a)
}

// release puts some of those that are set aside back in the queue.
func (e *Engine) release(which func(aside) bool) {
	if e.state.Asides == 0 {
		return
	}
	for key, a := range e.asides.All() {
		if !a.Releasable || !which(a) {
			continue
		}
		e.asides.Delete(key)
		e.state.Asides--
		if m, ok := e.messages.Get(a.ID); ok {
			o, _ := e.origins.Get(a.ID)
			e.enqueue(m, o, true)
		}
	}
}

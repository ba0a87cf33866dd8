package engine

import (
	"errors"
	"sync"
	"time"

	"unseenet-box/gateway/internal/network"
)

// Limits has the rate limits that the gateway's accounts have met, so that one group's wait is that of the others too.
// Its zero value is ready.
type Limits struct {
	mu  sync.Mutex
	met map[limited]trouble
}

// limited is one kind of work by one account. Servers count joining, reading and writing apart.
type limited struct {
	network, account string
	stage            stage
}

func (l *Limits) get(key limited) trouble {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.met[key]
}

func (l *Limits) put(key limited, t trouble) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.met == nil {
		l.met = map[limited]trouble{}
	}
	l.met[key] = t
}

// limitOf gives the wait that a failure asks for, or zero.
func limitOf(err error) time.Duration {
	limit, _ := errors.AsType[network.Later](err)
	return min(max(limit.After, 0), patience)
}

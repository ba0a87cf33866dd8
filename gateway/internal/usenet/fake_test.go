package usenet

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
)

const (
	group     = "local.test"
	noReaders = "502 Transit service only"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open fills in what a test has left out.
func open(t testing.TB, o Options, newsgroup string) *Source {
	t.Helper()
	if o.Address == "" {
		o.Address = "127.0.0.1"
	}
	if o.Dial == nil {
		o.Dial = new(provider).dial
	}
	if o.Host == "" {
		o.Host, o.Abuse = "gateway.example.org", "abuse@example.org"
	}
	server, err := NewServer(o)
	must(t, err)
	t.Cleanup(server.Close)
	source, err := server.Source(newsgroup)
	must(t, err)
	return source
}

func idsOf(messages []network.Message) (ids []string) {
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}

// provider is a news server with one group, and with the faults that INN cannot be given.
type provider struct {
	mu       sync.Mutex
	articles map[int64]held
	// quirk answers a command in the server's place, unless it gives nothing.
	quirk func(command string) string
	heard []string
	dials int
}

type held struct {
	id   string
	date time.Time
	body string
}

// add makes articles under those numbers, and gives their Message-IDs.
func (p *provider) add(date time.Time, numbers ...int64) (ids []string) {
	if p.articles == nil {
		p.articles = map[int64]held{}
	}
	for _, n := range numbers {
		p.articles[n] = held{fmt.Sprintf("<%d.%d@example.org>", n, date.Unix()), date, "text"}
		ids = append(ids, p.articles[n].id)
	}
	return ids
}

func upTo(low, high int64) (numbers []int64) {
	for n := low; n <= high; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func (p *provider) reader(t *testing.T, o Options) *networktest.Reader {
	o.Dial = p.dial
	return &networktest.Reader{Source: open(t, o, group)}
}

func (p *provider) count(prefix string) int {
	return len(slices.DeleteFunc(slices.Clone(p.heard), func(command string) bool { return !strings.HasPrefix(command, prefix) }))
}

func (p *provider) dial(context.Context, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	p.dials++
	go func() {
		defer theirs.Close()
		fmt.Fprint(theirs, "200 ready\r\n")
		for lines := bufio.NewScanner(theirs); lines.Scan(); {
			answer := p.answer(lines.Text())
			if fmt.Fprint(theirs, strings.ReplaceAll(answer, "\n", "\r\n")+"\r\n"); strings.HasPrefix(answer, "400") || answer == noReaders {
				return
			}
		}
	}()
	return ours, nil
}

func (p *provider) answer(command string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.heard = append(p.heard, command); p.quirk != nil {
		if answer := p.quirk(command); answer != "" {
			return answer
		}
	}
	verb, argument, _ := strings.Cut(command, " ")
	var low, high int64
	_, _ = fmt.Sscanf(argument, "%d-%d", &low, &high)
	a, has := p.articles[low]
	switch {
	case verb == "GROUP" && argument != group:
		return "411 no such group"
	case verb == "GROUP" && len(p.articles) == 0:
		return "211 0 0 0 " + group
	case verb == "GROUP":
		numbers := slices.Collect(maps.Keys(p.articles))
		return fmt.Sprintf("211 %d %010d %010d %s", len(numbers), slices.Min(numbers), slices.Max(numbers), group)
	case verb == "OVER" || verb == "XOVER":
		var lines strings.Builder
		for n, a := range p.articles {
			if n >= low && n <= high {
				fmt.Fprintf(&lines, "%d\ts\ta@example.org\t%s\t%s\t\t100\t1\n", n, a.date.Format(time.RFC1123Z), a.id)
			}
		}
		return "224 follows\n" + lines.String() + "."
	case verb == "ARTICLE" && has:
		return fmt.Sprintf("220 follows\nFrom: a@example.org\nMessage-ID: %s\nDate: %s\n\n%s\n.", a.id, a.date.Format(time.RFC1123Z), a.body)
	case verb == "STAT" && has:
		return fmt.Sprintf("223 %d %s", low, a.id)
	case verb == "STAT" && slices.ContainsFunc(slices.Collect(maps.Values(p.articles)), func(a held) bool { return a.id == argument }):
		return "223 0 " + argument
	case verb == "STAT" || verb == "ARTICLE" || verb == "HEAD":
		return "430 no such article"
	}
	return "500 what?"
}

package node

import (
	"bytes"
	"encoding/json"
	"time"
	"unicode/utf8"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

// line is a store.Piece as a backup holds it. The names are part of that format.
type line struct {
	Article *articleLine `json:"article,omitempty"`
	Gone    uint64       `json:"gone,omitempty"`
	High    *highLine    `json:"high,omitempty"`
	Fact    *factLine    `json:"fact,omitempty"`
	Blob    *blobLine    `json:"blob,omitempty"`
	End     *endLine     `json:"end,omitempty"`
}

type articleLine struct {
	Seq       uint64     `json:"seq"`
	ID        article.ID `json:"id"`
	Group     octets     `json:"group"`
	Number    int64      `json:"number,omitempty"`
	Date      int64      `json:"date"`
	Received  int64      `json:"received"`
	Source    octets     `json:"source,omitempty"`
	Kept      bool       `json:"kept,omitempty"`
	Spared    bool       `json:"spared,omitempty"`
	NoArchive bool       `json:"no_archive,omitempty"`
	Current   *groupLine `json:"current,omitempty"`
	Tags      []tagLine  `json:"tags,omitempty"`
	Overview  octets     `json:"overview"`
	Text      octets     `json:"text"`
}

type groupLine struct {
	Title     octets `json:"title"`
	Retention int64  `json:"retention"`
	Expires   int64  `json:"expires,omitempty"`
	Local     bool   `json:"local,omitempty"`
	KeyBound  bool   `json:"key_bound,omitempty"`
	NoArchive bool   `json:"no_archive,omitempty"`
	Private   bool   `json:"private,omitempty"`
}

type tagLine struct {
	Name  octets `json:"name"`
	Value octets `json:"value,omitempty"`
}

type highLine struct {
	Group  octets `json:"group"`
	Number int64  `json:"number"`
}

type factLine struct {
	Subject octets `json:"subject"`
	Item    octets `json:"item,omitempty"`
	Value   octets `json:"value,omitempty"`
	Group   octets `json:"group,omitempty"`
	Until   int64  `json:"until,omitempty"`
}

type blobLine struct {
	ID     octets `json:"id"`
	Stored int64  `json:"stored"`
	Data   []byte `json:"data"`
}

type endLine struct {
	LastSeq uint64 `json:"last_seq"`
	Losses  uint64 `json:"losses"`
	Damaged int64  `json:"damaged"`
}

func lineOf(p store.Piece) line {
	l := line{Gone: p.Gone, End: (*endLine)(p.End)}
	if a := p.Article; a != nil {
		l.Article = &articleLine{
			Seq: a.Seq, ID: a.ID, Group: octets(a.Group), Number: a.Number, Date: a.Date.Unix(), Received: a.Received.Unix(),
			Source: octets(a.Source), Kept: a.Kept, Spared: a.Spared, NoArchive: a.NoArchive, Overview: a.Overview, Text: a.Raw,
		}
		for _, tag := range a.Tags {
			l.Article.Tags = append(l.Article.Tags, tagLine{octets(tag.Name), tag.Value})
		}
		if g := a.Current; g != nil {
			l.Article.Current = &groupLine{
				octets(g.Title), int64(g.Retention / time.Second), secondsOrNever(g.Expires), g.Local, g.KeyBound, g.NoArchive, g.Private,
			}
		}
	}
	if h := p.High; h != nil {
		l.High = &highLine{octets(h.Group), h.Number}
	}
	if f := p.Fact; f != nil {
		l.Fact = &factLine{octets(f.Subject), octets(f.Item), f.Value, octets(f.Group), secondsOrNever(f.Until)}
	}
	if b := p.Blob; b != nil {
		l.Blob = &blobLine{octets(b.Name), b.Stored.Unix(), b.Data}
	}
	return l
}

func (l *line) piece() store.Piece {
	p := store.Piece{Gone: l.Gone, End: (*store.End)(l.End)}
	if a := l.Article; a != nil {
		p.Article = &store.Saved{Seq: a.Seq, New: store.New{
			ID: a.ID, Group: string(a.Group), Number: a.Number, Unlisted: a.Number == 0,
			Date: time.Unix(a.Date, 0), Received: time.Unix(a.Received, 0),
			Source: string(a.Source), Kept: a.Kept, Spared: a.Spared, NoArchive: a.NoArchive, Overview: a.Overview, Raw: a.Text,
		}}
		for _, tag := range a.Tags {
			p.Article.Tags = append(p.Article.Tags, store.Tag{Name: string(tag.Name), Value: tag.Value})
		}
		if g := a.Current; g != nil {
			p.Article.Current = &store.Settings{
				Title: string(g.Title), Retention: time.Duration(g.Retention) * time.Second, Expires: timeOrNever(g.Expires),
				Local: g.Local, KeyBound: g.KeyBound, NoArchive: g.NoArchive, Private: g.Private,
			}
		}
	}
	if h := l.High; h != nil {
		p.High = &store.High{Group: string(h.Group), Number: h.Number}
	}
	if f := l.Fact; f != nil {
		p.Fact = &store.Fact{Subject: string(f.Subject), Item: string(f.Item), Value: f.Value, Group: string(f.Group), Until: timeOrNever(f.Until)}
	}
	if b := l.Blob; b != nil {
		p.Blob = &store.SavedBlob{Name: string(b.ID), Data: b.Data, Stored: time.Unix(b.Stored, 0)}
	}
	return p
}

func secondsOrNever(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

func timeOrNever(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

// octets are a string in JSON if they are UTF-8, so that people can read them, and otherwise {"base64": "…"}.
type octets []byte

type encodedOctets struct {
	Base64 []byte `json:"base64"`
}

func (o octets) MarshalJSON() ([]byte, error) {
	if !utf8.Valid(o) {
		return json.Marshal(encodedOctets{o})
	}
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	err := out.Encode(string(o))
	return text.Bytes(), err
}

func (o *octets) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err == nil {
		*o = octets(text)
		return nil
	}
	var encoded encodedOctets
	err := json.Unmarshal(data, &encoded)
	*o = encoded.Base64
	return err
}

package mailscreens

import (
	"context"
	"slices"
	"strconv"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/mail"
	"unseenet-box/appliance/internal/web"
)

// strangers stands where a handle would, for the way out of a flood.
const strangers = "strangers"

type deleteView struct {
	Identity, Handle, Subject, Back string
	Who                             who
	Count                           int64
	// Until keeps what has come since the question from being deleted unseen.
	Until string
}

// doomed gives what a handle stands for, and where to go if something is left of its conversation.
func (s *screens) doomed(v *visit, handle string) (letters []mail.Letter, view deleteView) {
	view = deleteView{Identity: v.identity(), Handle: handle, Back: home}
	c, one := s.find(v, handle)
	switch {
	case handle == strangers:
		for _, c := range v.view.Conversations {
			if c.Stranger {
				letters = append(letters, c.Letters...)
			}
		}
	case one != nil:
		letters, view.Who, view.Subject, view.Back = []mail.Letter{*one}, whoIs(c), subjectOf(*one), s.talkAddress(v, c.Partner)
	case c != nil:
		letters, view.Who, view.Back = slices.Clone(c.Letters), whoIs(c), s.talkAddress(v, c.Partner)
	}
	return letters, view
}

func (s *screens) askToDelete(v *visit) {
	letters, view := s.doomed(v, v.r.PathValue("it"))
	if len(letters) == 0 {
		v.gone()
		return
	}
	latest := slices.MaxFunc(letters, func(a, b mail.Letter) int { return a.Taken.Compare(b.Taken) })
	view.Count, view.Until = int64(len(letters)), strconv.FormatInt(latest.Taken.UnixMicro(), 10)
	s.confirm().Show(v.w, v.r, s.frame("Delete "+web.Count(view.Count, "private post")+"?", web.Link{}), view)
}

func (s *screens) delete(v *visit) {
	letters, view := s.doomed(v, v.r.PostFormValue("it"))
	until, _ := strconv.ParseInt(v.r.PostFormValue("until"), 10, 64)
	letters = slices.DeleteFunc(letters, func(l mail.Letter) bool { return l.Taken.After(time.UnixMicro(until)) })
	then := view.Back
	if c, _ := s.find(v, view.Handle); c != nil && len(c.Letters) == len(letters) {
		then = home
	}
	s.desk.Begin(v.w, v.r, desk.Work{
		Title: "Deleting", Do: func(context.Context) error { return s.box.Delete(v.id, letters) }, Then: then, Back: view.Back, Done: "Deleted from your stick.",
	})
}

package rules

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// errTrialPassed undoes the transaction of an article that would have been stored.
var errTrialPassed = article.Refuse(article.Later, "only tried")

func (ad *admission) unlessTrial(err error) error {
	if !ad.from.trial {
		return err
	}
	return cmp.Or(err, ad.refusal, errTrialPassed)
}

// Trial is what would become of a POST.
type Trial struct {
	// Article is nil if it cannot be read.
	Article *article.Article
	// Verdict is what Accept would give.
	Verdict error
	// Local is set for all that belongs to a local group, and never leaves (UN-RFC 0009 section 4).
	Local bool
	// Fit is set for what may be handed to another node, whether or not this one would store it.
	Fit bool
	// Lacks is the group whose manifest might change a refusal, or "".
	Lacks string
}

// Try judges a POST, and leaves no trace of it.
func (j *Judge) Try(ctx context.Context, from Origin, raw []byte) Trial {
	from.trial = true
	t := Trial{Verdict: j.Accept(ctx, from, raw)[0]}
	if errors.Is(t.Verdict, errTrialPassed) {
		t.Verdict = nil
	}
	reason := article.ReasonOf(t.Verdict)
	a, err := article.Reread(raw)
	if err != nil || !slices.Contains([]article.Reason{"", article.Duplicate, article.Group, article.TooSoon, article.Postage, article.Ripening}, reason) {
		return t
	}
	t.Article = a
	if t.Local, err = j.isLocal(a); err != nil {
		return Trial{Verdict: j.verdictOf(err)}
	} else if t.Local {
		return t
	}
	paid := a.Paid() >= postage.Floor // or anybody could have the node dial, at no cost
	switch {
	case t.Verdict == nil:
		t.Fit = true
	case reason == article.Duplicate:
		// That this node has it does not mean that another has. What was withdrawn stays so.
		_, err := j.store.Entry(a.ID)
		t.Fit = err == nil || manifest.Is(a) && !j.barred(a.Group)
	case reason == article.TooSoon:
		// The same state again is no new write, but meant for a network that has lost it.
		m, err := manifest.Reparse(a)
		held, _ := j.Manifest(a.Group)
		t.Fit = err == nil && held != nil && m.Serial == held.Serial
	case reason == article.Group && manifest.Is(a):
		// A picture or a site is for others to see, though this node keeps none.
		if paid && manifest.IsKeyBound(a.Group) && !j.barred(a.Group) {
			m, err := manifest.Parse(a)
			t.Fit = err == nil && !m.Expired(j.now())
		}
	case reason == article.Group && paid && j.Welcomes(a.Group):
		t.Lacks = a.Group
	case reason != article.Group && paid:
		t.Lacks = j.lackingChain(a)
	}
	return t
}

// lackingChain names the author's ripe@, if an article names a point that this node has not seen there.
func (j *Judge) lackingChain(a *article.Article) string {
	group := manifest.GroupID(manifest.RipeName, a.Author)
	point, err := ripen.ParsePoint(a.Get(ripen.Header))
	if err != nil || a.Group == group || j.barred(group) {
		return ""
	}
	if held, err := j.manifests.current(j.store, group); err == nil && held.chain.Has(point) {
		return ""
	}
	return group
}

func (j *Judge) isLocal(a *article.Article) (bool, error) {
	if manifest.Is(a) {
		if m, err := manifest.Reparse(a); err == nil && m.Local {
			return true, nil
		}
	}
	if g, err := j.store.Group(a.Group); !absent(err) {
		return g.Local, err
	}
	stored, err := j.store.Article(a.ID)
	return stored.Source == LocalSource, store.UnlessNotFound(err)
}

// barred tells whether a group has been removed, or the operator has shut it out by name.
func (j *Judge) barred(group string) bool {
	removal := j.Removed(group)
	return removal == ByOwner || (removal == ByOperator || j.excluded(group)) && !j.Mandatory(group)
}

// Welcomes tells whether it is worth asking another node for a group's manifest.
func (j *Judge) Welcomes(group string) bool {
	name, _, valid := manifest.SplitID(group)
	policy := map[string]string{manifest.ProfileName: j.settings.Profiles, manifest.AvatarName: j.settings.Avatars, manifest.SiteName: j.settings.Sites}
	if word, has := policy[name]; !valid || has && word != settings.Accept || j.barred(group) {
		return false
	}
	return manifest.IsKeyBound(group) || j.Carries(group) // the first can be Needed
}

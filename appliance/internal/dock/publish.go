package dock

import (
	"context"
	"fmt"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
)

// publish posts one manifest for g: its edit, a renewal, or else the vault's
// copy for a node that lacks it. Only what is then read back counts.
func (v *visit) publish(ctx context.Context, g *group, renew bool) {
	if g.name == manifest.StateName && !v.mayWriteState(g, renew) {
		g.outcome = PutOff
		return
	}
	now := v.Now()
	body, outcome := g.newest(), Renewed
	serial, expires := g.serial()+1, article.Rounded(now).Add(v.lifetime())
	switch {
	case g.edit.Exists():
		body, outcome = g.edit, Published
	case renew && g.renewal.Exists():
		body = g.renewal
	case !renew:
		// The same serial, so that it cannot undo a later edit which this node has not seen either.
		outcome, serial = Restored, g.serial()
		if g.expires().Before(expires) {
			expires = g.expires()
		}
	}
	body = body.With("serial", canon.Int(serial)).With("expires", canon.String(manifest.FormatExpires(expires)))
	posted, err := v.pay(ctx, g, manifest.Draft(g.id, body, now), body)
	switch reason := article.ReasonOf(err); {
	case reason == article.TooSoon:
		g.outcome = PutOff
	case reason == article.Group && strings.Contains(err.Error(), "removed by its owner"):
		g.outcome = Removed
	case reason == article.Group && outcome == Restored:
		g.outcome = NotCarried
	case reason != "" && reason != article.Duplicate:
		g.fail(failure(CodeRefused, "the node refused it (%w); %s", err, remedyFor(reason)))
	case posted == nil:
		g.fail(err)
	default: // taken, or taken before, or the answer was lost
		if v.readBack(ctx, g, posted, outcome); g.outcome == Failed && reason == "" && err != nil {
			g.err = err
		}
	}
}

func remedyFor(reason article.Reason) string {
	switch reason {
	case article.Later:
		return "dock again later"
	case article.Ripening:
		return "leave your Unseenet program open, or the box's keeper on, until the key has ripened, and dock again"
	case article.Date:
		return "set this machine's clock, and dock again"
	default:
		return "dock at a node that takes it, or ask this one's owner"
	}
}

// pay posts a manifest, and gives the article if that was sent.
func (v *visit) pay(ctx context.Context, g *group, draft article.Message, body canon.Value) (*article.Article, error) {
	return v.node.pay(ctx, payment{
		draft: draft, key: v.id.Key, chain: v.chainFor(g, body),
		slow: func(bits int) {
			v.say(fmt.Sprintf("Working out postage (%d bits) for the %s of", bits, noun(g.name)), v.id.Name)
		},
		check: func(a *article.Article, err error) error {
			if err == nil {
				_, err = manifest.Parse(a)
			}
			if err != nil {
				return failure(CodeDamaged, "the vault's copy is damaged (%s); publish it again from your Unseenet program", err.Error())
			}
			return nil
		},
	})
}

// readBack is needed because a node also answers 240 to a manifest that loses
// (UN-RFC 0004 section 3.2).
func (v *visit) readBack(ctx context.Context, g *group, posted *article.Article, outcome Outcome) {
	found, err := v.node.newest(ctx, g.id)
	var served *manifest.Manifest
	if raw, ok := found[g.id]; ok {
		served, err = verified(raw, g.id)
	}
	switch {
	case err != nil:
		g.fail(err)
	case served == nil || served.ID != posted.ID:
		g.fail(failure(CodeNode, "the node does not serve what was sent to it, perhaps because another device published just then; dock again"))
	default:
		g.served, g.outcome = served, outcome
		v.record(ctx, g)
		if g.name == manifest.StateName && v.id.Default {
			v.vault.SetStateWritten(v.Now())
		}
	}
}

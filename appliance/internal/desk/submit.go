package desk

import (
	"context"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
)

// Submit is Post for a group whose moderators must approve the article first.
func (d *Desk) Submit(ctx context.Context, p dock.Post, group *manifest.Manifest) (*article.Article, error) {
	if err := d.Clock(ctx); err != nil {
		return nil, err
	}
	d.noteSigner(p.Key)
	return d.options.Submit(ctx, p, group)
}

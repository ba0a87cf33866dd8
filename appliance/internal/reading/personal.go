package reading

import (
	"context"
	"errors"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// Personal are the IDs of a key's personal groups, or "" where there is none (UN-RFC 0029 section 2.1).
type Personal struct {
	Feed, Site string
	// Unasked is set if they are only what there may be, since the node would have to ask others. See LookUp.
	Unasked bool
}

// Personal finds those that are current.
func (l *Library) Personal(ctx context.Context, fingerprint string) (p Personal, err error) {
	err = l.connected(ctx, func(c *onntp.Client) error {
		for name, found := range map[string]*string{manifest.FeedName: &p.Feed, manifest.SiteName: &p.Site} {
			group := name + "@" + fingerprint
			err := l.mayName(c, group)
			if errors.Is(err, ErrWouldAsk) {
				*found, p.Unasked = group, true
				continue
			} else if err == nil {
				err = c.EachManifest([]string{group}, func(_ string, raw []byte) {
					if _, err := keybound.Verified(raw, group); err == nil {
						*found = group
					}
				})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return p, err
}

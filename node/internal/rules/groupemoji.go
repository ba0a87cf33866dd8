package rules

import (
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
)

// checkEmojiGroup applies UN-RFC 0056 sections 3.1 and 5 to a manifest.
func (ad *admission) checkEmojiGroup(m *manifest.Manifest) error {
	switch _, reserved := manifest.EmojiOf(m.Group); {
	case !reserved && m.HasEmoji:
		return malformed("emoji belongs in a group whose name ends in .emoji")
	case !reserved, ad.group != nil && !ad.group.HasEmoji && !m.HasEmoji: // it had the name before that was reserved
		return nil
	case ad.settings.Forms.Emoji != settings.Accept:
		return notCarried("this node does not carry group emoji, for which names that end in .emoji are reserved")
	}
	images, err := m.Emoji()
	for _, image := range images {
		if hasFact(ad.tx, refusedSubject, blob.ID(image)) {
			return forbid("this node refuses a picture in that set")
		}
	}
	return err
}

// isEmojiOfCarried tells of a group that comes with its main group, whatever new_groups says (UN-RFC 0056 section 5).
func (ad *admission) isEmojiOfCarried() bool {
	main, reserved := manifest.EmojiOf(ad.Group)
	if !reserved || ad.settings.Forms.Emoji != settings.Accept {
		return false
	}
	_, err := ad.tx.Group(main)
	return err == nil
}

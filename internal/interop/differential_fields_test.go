package interop

import (
	"strings"
)

// fieldCases gives every field of a manifest a value of every type, and then posts in the group.
// The cases are too many to say what the reference makes of each, so they only demand that it
// takes some and refuses some.
func fieldCases(d *duel) {
	values := []string{`null`, `true`, `0`, `7`, `-1`, `2.5`, `""`, `"x"`, `"7"`, `[]`, `["x"]`, `{}`}
	verdicts := map[string]int{}
	for _, table := range []struct{ with, fields string }{
		{``, "v name type owner serial moderators posters banned min_pow min_ripe retention_days title description " +
			"rules rules_type view local low_latency submissions sealed kinds max_pins reactions attachments expires"},
		{`"type":"channel",`, "comments comment_days"},
		{`"type":"channel","view":"pages",`, "max_pages home index"},
	} {
		for field := range strings.FieldsSeq(table.fields) {
			for _, value := range values {
				g := d.group()
				settings, post := g.manifest(table.with+`"`+field+`":`+value), g.article(owner)
				d.offer(field+" "+value, whatever, settings, func(s side, _ specimen) answer {
					verdict := s.post(settings)
					if verdict.brief == taken {
						verdict = plainly("240, then " + s.post(post).brief)
					}
					if s == d.reference {
						verdicts[verdict.brief]++
					}
					return verdict
				})
				d.offered = append(d.offered, post)
				if (field == "title" || field == "description") && value[0] != '"' {
					d.apart[g.id] = true // how such a title is listed is one case among the lists
				}
			}
		}
	}
	if verdicts["240, then 240"] < 100 || verdicts[badSyntax] < 100 {
		d.t.Errorf("the reference's verdicts are lopsided: %v", verdicts)
	}
}

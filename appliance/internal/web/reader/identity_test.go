package reader_test

import "testing"

func TestRFC0029Section2_1AnAuthorsNameLeadsToTheirPersonalGroups(t *testing.T) {
	s := newSite(t, "sites = \"accept\"\n")
	author := s.link(s.shows(s.thread(s.Group("alt.test", "").Post("owner", "hello")), 200), `<span class="author">`)
	s.shows(author, 200, keyOf("owner").Fingerprint(), "no feed or site", "!<b>Feed", "!<b>Site")
	s.Group("feed", `"type":"channel","view":"feed"`).Post("owner", "an entry")
	s.shows(s.link(s.shows(author, 200, "!<b>Site", "!would have to ask"), "<b>Feed"), 200, "an entry")
	s.Group("site", `"type":"channel","view":"pages"`)
	s.shows(author, 200, "<b>Feed", "<b>Site")
	newSite(t, "key_bound = \"none\"\n").shows(author, 200, "would have to ask", "<b>Feed", "<b>Site")
}

package vault

import (
	"maps"
	"slices"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/state"
)

// This file maps the state (UN-RFC 0044 section 4.2) to the keys under which
// the first client holds it.

// maxSentCopies is how many entries of "sent" the first client keeps.
const maxSentCopies = 100

func pathOf(list state.List) []string {
	switch list {
	case state.Following:
		return []string{"following", "people"}
	case state.Hidden:
		return []string{"hidden_profiles"}
	default:
		return []string{string(list)}
	}
}

// isSet tells whether the vault holds the list as a list of IDs alone.
func isSet(list state.List) bool { return list == state.Subscribed || list == state.Hidden }

func settingPath(id Identity, name string) []string {
	if name == "signature" {
		return []string{"identities", id.Name, name}
	}
	return []string{name}
}

// held reads all but the read marks. A damaged part is an error, since taking
// it for empty would remove its entries from every other device.
func (v *Vault) held(id Identity) (state.State, error) {
	s, err := state.Parse(canon.Object().With("v", canon.Int(1)).With("sent", v.get("sent_copies")))
	if err != nil {
		return s, damaged("sent_copies")
	}
	for _, list := range state.BasicLists() {
		var ok bool
		if s.Lists[list], ok = v.heldList(list); !ok {
			return s, damaged(pathOf(list)[0])
		}
	}
	s.Settings.Fields = v.heldSettings(id)
	s.Starter = v.starter()
	return s, nil
}

func (v *Vault) heldList(list state.List) (map[string]state.Entry, bool) {
	entries, path := map[string]state.Entry{}, pathOf(list)
	if isSet(list) {
		ids, ok := texts(v.get(path...))
		for _, id := range ids {
			entries[id] = state.Entry{}
		}
		return entries, ok
	}
	for id, value := range v.get(path...).Members() {
		if list == state.ClosedChats {
			value = canon.Object().With("since", value)
		}
		if value.Kind() != canon.Map {
			return nil, false
		}
		fields := canon.Object()
		for _, name := range list.BasicFields() {
			if list != state.Following {
				fields = fields.With(name, canon.String(""))
			}
			if value.Get(name).Exists() {
				fields = fields.With(name, value.Get(name))
			}
		}
		entries[id] = state.Entry{Fields: fields}
	}
	return entries, optional(v.get(path[0]), canon.Map) && optional(v.get(path...), canon.Map)
}

func (v *Vault) heldSettings(id Identity) canon.Value {
	settings := canon.Object()
	for _, name := range state.BasicSettings() {
		settings = settings.With(name, v.get(settingPath(id, name)...))
	}
	if settings.Get("signature").Kind() == canon.Null {
		return settings.Without("signature")
	}
	return settings
}

// plainTextKey is the opposite of the state's "markdown". The first client does not sync it.
const plainTextKey = "plain_text"

// otherMarkdown tells whether s has that setting, and not as the vault has it.
func (v *Vault) otherMarkdown(s state.State) bool {
	return s.Settings.Fields.Get("markdown").Equal(canon.Bool(v.get(plainTextKey).IsTrue()))
}

func (v *Vault) starter() int64 {
	if v.get("starter_groups").IsTrue() {
		return 1
	}
	version, _ := v.get("starter_groups").Int64()
	return max(version, 0)
}

// hold puts all but the read marks into the vault's own keys.
func (v *Vault) hold(id Identity, s state.State) {
	for _, list := range state.BasicLists() {
		if isSet(list) {
			v.holdSet(list, s.Lists[list])
		} else {
			v.holdEntries(list, s.Lists[list])
		}
	}
	held := v.heldSettings(id)
	for _, name := range state.BasicSettings() {
		if value := s.Settings.Fields.Get(name); !value.Equal(held.Get(name)) {
			v.set(value, settingPath(id, name)...)
		}
	}
	if v.otherMarkdown(s) {
		v.set(canon.Bool(!v.get(plainTextKey).IsTrue()), plainTextKey)
	}
	if s.Starter > v.starter() {
		v.set(canon.Int(s.Starter), "starter_groups")
	}
	v.holdSent(s.SentValues())
}

// holdSet keeps the person's order, and adds at the end.
func (v *Vault) holdSet(list state.List, entries map[string]state.Entry) {
	ids, _ := texts(v.get(pathOf(list)...))
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	v.setUnlessEmpty(textList(slices.DeleteFunc(ids, func(id string) bool { return entries[id].Gone })), pathOf(list)...)
}

// holdEntries leaves alone what the vault holds in an entry besides the state's fields.
func (v *Vault) holdEntries(list state.List, entries map[string]state.Entry) {
	all := v.get(pathOf(list)...)
	held, _ := v.heldList(list)
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		e, value := entries[id], all.Get(id)
		switch {
		case e.Gone:
			value = canon.Value{}
		case list == state.ClosedChats:
			value = e.Fields.Get("since")
		default:
			if !value.Exists() {
				value = canon.Object()
			}
			for _, name := range list.BasicFields() {
				if field := e.Fields.Get(name); field.Exists() && !field.Equal(held[id].Fields.Get(name)) {
					value = value.With(name, field)
				}
			}
		}
		all = all.With(id, value)
	}
	v.setUnlessEmpty(all, pathOf(list)...)
}

func (v *Vault) holdSent(sent []canon.Value) {
	sent = sent[max(0, len(sent)-maxSentCopies):]
	held, isNew := v.get("sent_copies").Items(), false
	for i, item := range sent {
		if at := slices.IndexFunc(held, func(h canon.Value) bool { return h.Get("msgid").Equal(item.Get("msgid")) }); at >= 0 {
			sent[i] = held[at]
		} else {
			isNew = true
		}
	}
	if isNew {
		v.set(canon.Array(sent...), "sent_copies")
	}
}

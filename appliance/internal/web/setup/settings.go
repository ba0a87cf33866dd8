package setup

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

// setting is one key of node.toml.
type setting struct{ table, key string }

// value gives it as a person would type it. A file that cannot be read is told of when it is saved.
func (s *steps) value(of setting) string {
	file, _ := node.OpenSettings(s.State().Settings)
	text, _ := file.Value(node.SettingPlace{Table: of.table, Key: of.key})
	return text
}

// set saves only what differs, so that the steps can be finished with a --config that the box cannot write.
// A mistake in the field's own setting goes beside the field.
func (s *steps) set(r *http.Request, field *web.Field, values map[setting]string) (warnings string, err error) {
	var changes []node.SettingChange
	for of, value := range values {
		if !slices.Equal(wordsOf(value), wordsOf(s.value(of))) {
			changes = append(changes, node.SettingChange{Table: of.table, Key: of.key, Value: value, Remove: value == ""})
		}
	}
	if changes == nil {
		return "", nil
	}
	all, err := s.SaveSettings(r.Context(), func(old []byte) ([]byte, error) { return node.EditSettings(old, changes...) })
	if finding, ok := errors.AsType[node.SettingFinding](err); ok && finding.Key == field.Name {
		field.Problem, err = "This "+finding.Problem, errField
	}
	return strings.Join(all, " "), err
}

type carryForm struct {
	Some, Files bool
	Topics      web.Field
}

// wordsOf drops the quotes of one who copies the example.
func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(text, "! ", "!"), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`,;"“”`, r)
	})
}

func (s *steps) addCarry() {
	topics, attached := setting{"node", "carries"}, setting{"blobs", "enabled"}
	begin := func() carryForm {
		form := carryForm{Files: s.value(attached) == "true", Topics: web.Field{
			Name: topics.key, Label: "Topics",
			Help: "The first part of the groups' names, with spaces between. “comp sci dk” is computing, science and Denmark.",
		}}
		if now := wordsOf(s.value(topics)); len(now) != 1 || now[0] != "*" {
			form.Some, form.Topics.Value = true, strings.Join(now, " ")
		}
		return form
	}
	addStep(s, carryStep, "What should the box carry?", "carry.html", begin, func(_ http.ResponseWriter, r *http.Request, form *carryForm) (string, error) {
		form.Some, form.Files = r.PostFormValue("carry") == "some", r.PostFormValue("files") != ""
		form.Topics.Value = strings.TrimSpace(r.PostFormValue(topics.key))
		chosen := "*"
		if form.Some {
			chosen = strings.Join(wordsOf(form.Topics.Value), "\n")
		}
		if chosen == "" {
			form.Topics.Problem = "Name at least one topic, or choose Everything."
			return "", errField
		}
		return s.set(r, &form.Topics, map[setting]string{topics: chosen, attached: strconv.FormatBool(form.Files)})
	})
}

type joinForm struct {
	State
	Bridges web.Field
}

func (s *steps) addJoin() {
	bridges := setting{"tor", "bridges"}
	begin := func() joinForm {
		return joinForm{s.State(), web.Field{
			Name: bridges.key, Label: "Bridges", Type: "textarea", Value: s.value(bridges), Help: "Paste the lines as they came.",
		}}
	}
	addStep(s, joinStep, "Join the network", "join.html", begin, func(_ http.ResponseWriter, r *http.Request, form *joinForm) (string, error) {
		// The bridges are on the card before Tor may start, so that no power cut lets it dial in the open.
		if typed := r.PostFormValue(bridges.key); r.PostForm.Has(bridges.key) {
			form.Bridges.Value = strings.TrimSpace(typed)
			if _, err := s.set(r, &form.Bridges, map[setting]string{bridges: form.Bridges.Value}); err != nil {
				return "", err
			}
		}
		return "The box is set up. Make a backup soon, under Settings.", s.Join(r.Context())
	})
}

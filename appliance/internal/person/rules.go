package person

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The limits of UN-RFC 0051 section 7.
const (
	MaxRulesSize = 2048
	MaxRules     = 64
	maxNumber    = 10000
)

// CheckRules counts the rules of a text, and says which lines no program will use (UN-RFC 0051 sections 4 and 6).
func CheckRules(text string) (rules int, remarks []string) {
	words := regexp.MustCompile(`#.*|"[^"]*"|[<>!]=|[(),<>="]|[^\s(),<>="#!]+|!`)
	scope, first := "", true
	for i, line := range strings.Split(strings.ToLower(text), "\n") {
		p := &ruleLine{words: slices.DeleteFunc(words.FindAllString(line, -1), func(w string) bool { return w[0] == '#' })}
		whole, remark := strings.Join(p.words, " "), ""
		switch {
		case whole == "":
			continue
		case len(whole) > 2 && whole[0] == '[' && whole[len(whole)-1] == ']':
			scope = strings.TrimSpace(whole[1 : len(whole)-1])
		case first && p.take("version N") && p.ended():
			if version, _ := strconv.Atoi(p.words[1]); version > 1 {
				remark = "these rules are for a newer version of the language than the box can check"
			}
		default:
			if p.at = 0; !p.rule() || !p.ended() {
				remark = p.puzzle()
			} else if misplaced(p.words[0], scope) {
				remark = fmt.Sprintf("“%s” cannot be used in this scope", p.words[0])
			} else if rules++; rules > MaxRules {
				remark = fmt.Sprintf("only the first %d rules are used", MaxRules)
			}
		}
		if first = false; remark != "" {
			remarks = append(remarks, fmt.Sprintf("Line %d: %s.", i+1, remark))
		}
	}
	return rules, remarks
}

func misplaced(action, scope string) bool {
	switch action {
	case "quiet":
		return scope != "foryou"
	case "fold", "mark":
		return scope == "feed" || scope == "foryou"
	case "dim", "highlight":
		return scope == "feed"
	}
	return false
}

// ruleLine is being read at one of its words. farthest is the first that no form could take.
type ruleLine struct {
	words        []string
	at, farthest int
}

func (p *ruleLine) ended() bool { return p.at == len(p.words) }

func (p *ruleLine) puzzle() string {
	if p.farthest == len(p.words) {
		return "the rule is not finished"
	}
	return fmt.Sprintf("“%.40s” is not understood there", p.words[p.farthest])
}

// take passes over the first of the forms that fits. A form is words, each with its choices parted by "|".
func (p *ruleLine) take(forms ...string) bool {
	for _, form := range forms {
		want, n := strings.Fields(form), 0
		for n < len(want) && p.at+n < len(p.words) && fits(p.words[p.at+n], want[n]) {
			n++
		}
		if p.farthest = max(p.farthest, p.at+n); n == len(want) {
			p.at += n
			return true
		}
	}
	return false
}

func fits(word, want string) bool {
	number, err := strconv.Atoi(word)
	isNumber, signed := err == nil && -maxNumber <= number && number <= maxNumber, word[0] == '+' || word[0] == '-'
	switch want {
	case "N":
		return isNumber && !signed
	case "POINTS":
		return isNumber && signed
	case "OP":
		return fits(word, ">=|<=|>|<|=|!=")
	case "SCORE":
		return isNumber
	case "TEXT":
		return len(word) > 1 && word[0] == '"'
	case "WORD":
		return !fits(word, `and|or|not|(|)|,|"|max`) && !fits(word, "OP")
	}
	return slices.Contains(strings.Split(want, "|"), word)
}

func (p *ruleLine) rule() bool {
	switch {
	case p.take("POINTS"):
		per := p.take("per time|times i reacted to author", "per contact|contacts|followed who reacted", "per reaction|reactions|reply|replies",
			"per new reply|replies since seen", "per day|days|hour|hours old")
		capped := p.take("max N")
		if !p.take("if") {
			return per
		}
		return p.condition() && (capped || p.ended() || p.take("max N"))
	case p.take("show|hide|blur|fold|dim|highlight|quiet if", "mark read if"):
		return p.condition()
	case p.take("sort by"):
		for p.take("score|date|reactions|replies") {
			if p.take("ascending"); !p.take(", then", ",|then") {
				return true
			}
		}
	}
	return false
}

func (p *ruleLine) condition() bool {
	for p.test() {
		if !p.take("and|or") {
			return true
		}
	}
	return false
}

func (p *ruleLine) test() bool {
	switch {
	case p.take("not"):
		return p.test()
	case p.take("("):
		return p.condition() && p.take(")")
	case p.take("tagged|labelled|lang WORD"):
		for p.at < len(p.words) && fits(p.words[p.at], "WORD") {
			p.take("WORD")
		}
		return true
	}
	return p.take("author in following|contacts|ignored", "author is TEXT", "from a bot", "i posted in thread", "i reacted", "thread in watched|ignored",
		"seen|read", "for you is reply|mention", "new replies since seen", "subject|text matches TEXT", "has pictures", "group is WORD",
		"older|newer than N minute|minutes|hour|hours|day|days|week|weeks", "score OP SCORE", "reactions|replies OP N", "new replies OP N")
}

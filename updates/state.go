package updates

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/updates/internal/card"
	"unseenet-box/updates/internal/keylist"
)

// The plan that the boot script follows while nothing begins a new round.
const (
	homeStarts    = 5
	standInStarts = 3
	// patientStarts replaces homeStarts once the other slot has done no better.
	patientStarts = 30
)

// Limits that keep the record within its sectors.
const (
	maxFailed     = 8
	maxPublishers = 3
	maxFault      = 300
)

// state is all that the slots remember. It is on the raw card, so that it outlasts the data partition.
// The previous release must be able to read it: add fields, and change none.
type state struct {
	V     int    `json:"v"`
	Round uint64 `json:"-"`
	Home  int    `json:"-"`
	// Trial is true from staging until a verdict.
	Trial bool `json:"-"`
	// Fallback is true while the spare slot holds the release that was committed before.
	Fallback bool `json:"fallback"`

	// AtHome and Spare are the releases in the two slots. Writing is true while Spare is not whole yet.
	AtHome  Release `json:"home,omitzero"`
	Spare   Release `json:"spare,omitzero"`
	Writing bool    `json:"writing,omitempty"`

	// WasOnline is true if the box had an address when the trial was set, so that the release on trial must get one too.
	WasOnline bool `json:"was_online,omitempty"`

	// Seen and Fault are the last words of the release on trial or, without a trial, of the committed one.
	Seen  phase  `json:"seen,omitempty"`
	Fault string `json:"fault,omitempty"`

	// StoodIn is true once the spare slot was started in this round for want of a good start at home.
	StoodIn bool `json:"stood_in,omitempty"`
	// Shared is true if that did not help.
	Shared bool `json:"shared,omitempty"`
	// Excused is the version that has had its second chance.
	Excused string `json:"excused,omitempty"`

	Last   Outcome  `json:"last,omitzero"`
	Failed []string `json:"failed,omitempty"`

	// Publishers are those whom the box has followed, the latest first. It follows that one if Following.
	Publishers []keylist.Known `json:"publishers,omitempty"`
	Following  bool            `json:"following,omitempty"`
	Pinned     bool            `json:"pinned,omitempty"`
}

// phase is how far a trial got.
type phase string

const (
	unseen   phase = ""
	starting phase = "starting"
	well     phase = "well"
)

func other(slot int) int { return 2 + 3 - slot }

// stateOf gives the zero state for a new card.
func stateOf(r card.Record) (state, error) {
	if r.Home == 0 {
		return state{}, nil
	}
	st := state{Round: r.Round, Home: r.Home, Trial: r.Trial != 0}
	if err := json.Unmarshal([]byte(r.State), &st); err != nil || st.V != 1 || st.Home != 2 && st.Home != 3 || st.Following && len(st.Publishers) == 0 {
		return state{}, errors.New("the card's record of its slots is in a form that this version does not read; save a backup, and write the newest image to the card")
	}
	return st, nil
}

func (st *state) record() (card.Record, error) {
	text, err := json.Marshal(st)
	r := card.Record{Round: st.Round, Home: st.Home, State: string(text)}
	if st.Trial {
		r.Trial = other(st.Home)
	}
	r.Plan = slices.Repeat([]int{st.Home}, st.patience())
	if st.Fallback {
		r.Plan = append(r.Plan, slices.Repeat([]int{other(st.Home)}, standInStarts)...)
	}
	return r, err
}

func (st *state) patience() int {
	if st.Shared {
		return patientStarts
	}
	return homeStarts
}

// newRound forgets the starts so far, and what was said in them.
func (st *state) newRound() {
	st.Round++
	st.StoodIn, st.Seen, st.Fault = false, unseen, ""
}

// swap makes the spare slot the committed one.
func (st *state) swap() {
	st.Home, st.AtHome, st.Spare = other(st.Home), st.Spare, st.AtHome
	st.Trial, st.Fallback, st.Shared = false, false, false
	st.newRound()
}

func (st *state) fail(version string) {
	st.pardon(version)
	st.Failed = append(st.Failed[max(0, len(st.Failed)+1-maxFailed):], version)
}

func (st *state) pardon(version string) {
	st.Failed = slices.DeleteFunc(slices.Clone(st.Failed), func(v string) bool { return v == version })
}

// excuse is for a failure that a pulled plug would explain. It is true the first time, and fails the version the second.
func (st *state) excuse(version string) bool {
	if st.Excused == version {
		st.fail(version)
		return false
	}
	st.Excused = version
	return true
}

// endTrial gives up the staged release. How is what follows its name in a sentence.
func (st *state) endTrial(ending Ending, how string) {
	st.Last = Outcome{st.Spare, ending, fmt.Sprintf("Version %s %s", st.Spare.Version, how)}
	st.Trial, st.Writing = false, false
	st.newRound()
}

func (st *state) failTrial(fault string) {
	st.fail(st.Spare.Version)
	st.endTrial(FailedTrial, "did not work on this box: "+fault+".")
}

// clause makes a fault fit the record, and a sentence's end.
func clause(fault string) string {
	return strings.TrimRight(strings.ToValidUTF8(fault[:min(len(fault), maxFault)], ""), ". \n")
}

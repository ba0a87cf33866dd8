package updates

// arrive brings the state up to this start, from what the boot script chose and counted.
func (s *Slots) arrive(st *state) role {
	round, starts := s.card.Tally()
	if st.Home == 0 {
		*st = state{V: 1, Round: round + 1, Home: s.options.Slot, AtHome: s.running}
		return atHome
	}
	if round != st.Round {
		starts = 0
	}
	isHome := s.options.Slot == st.Home
	switch {
	case st.Trial && !isHome && s.options.Trial:
		st.Seen, st.Fault = starting, ""
		return onTrial
	case !isHome:
		// It may also be the script's last resort, when the committed slot does not load at all.
		st.Spare, st.Trial, st.Writing, st.StoodIn = s.running, false, false, true
		return standingIn
	case st.Writing:
		st.endTrial(Dropped, "was not installed, because the box stopped while writing it. Install it again.")
	case st.Trial:
		st.judgeSilentTrial(starts)
	case st.StoodIn:
		st.newRound()
		st.Shared = true
	}
	st.AtHome = s.running
	return atHome
}

// judgeSilentTrial is for a trial that ended without a verdict. Its last words are all there is to go by.
func (st *state) judgeSilentTrial(starts int) {
	version := st.Spare.Version
	switch {
	case st.Fault != "":
		st.failTrial(st.Fault)
	case st.Seen == well:
		st.excuse(version)
		st.endTrial(FailedTrial, "was doing well when the box stopped, before its trial was over. Most likely the power was cut. Install it again.")
	case st.Seen == starting:
		st.fail(version)
		st.endTrial(FailedTrial, "stopped without a word while it was starting: it crashed or hung, or the power was cut. If it was the power, install it again.")
	case starts == 0:
		st.excuse(version)
		st.endTrial(Dropped, "was not tried, because the card took no write when the box started. It may be worn; save a backup.")
	case starts == 1:
		st.failTrial("the board could not load it from the card")
	default:
		st.fail(version)
		st.endTrial(FailedTrial, "never got as far as starting: it does not run on this board, or the power was cut in its first seconds. If it was the power, install it again.")
	}
}

package tor

import "cmp"

// Lacks gives NoProgram or NoTransport if a Tor of the box's own could not be started for want of one. It runs nothing.
func Lacks(o Options) Cause {
	if _, err := findProgram(cmp.Or(o.Program, defaultProgram)); err != nil {
		return NoProgram
	}
	for _, bridge := range o.Bridges {
		if _, err := (&Supervisor{Options: o}).findTransport(bridge.Transport); bridge.Transport != "" && err != nil {
			return NoTransport
		}
	}
	return None
}

package tor

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// torrc is the whole configuration of the box's own Tor; the system's is not read.
func (s *Supervisor) torrc() (string, error) {
	controlFlags, socksFlags := s.socketFlags()
	lines := []string{
		"DataDirectory " + quote(s.state),
		"CacheDirectory " + quote(s.cache),
		"ControlPort " + quote("unix:"+s.own(controlSocket)+controlFlags),
		"CookieAuthentication 1",
		"CookieAuthFile " + quote(s.own("cookie")),
		"SocksPort " + quote("unix:"+s.own(socksSocket)+" ExtendedErrors"+socksFlags),
		fmt.Sprint("__OwningControllerProcess ", os.Getpid()),
		// The box lets it out once it listens to its events.
		"DisableNetwork 1",
		"DormantCanceledByStartup 1",
		"Log warn stdout",
		// Among these is the only sign of a clock that is years off.
		"ProtocolWarnings 1",
		// A client needs neither table, and would keep both in memory.
		"GeoIPFile /dev/null", "GeoIPv6File /dev/null",
		"MaxMemInQueues 64 MB",
	}
	transports := map[string]bool{}
	for _, bridge := range s.Bridges {
		lines = append(lines, "Bridge "+quote(bridge.Line()))
		transports[bridge.Transport] = true
	}
	if len(s.Bridges) > 0 {
		lines = append(lines, "UseBridges 1")
	}
	delete(transports, "")
	for _, transport := range slices.Sorted(maps.Keys(transports)) {
		program, err := s.findTransport(transport)
		if err != nil {
			return "", err
		}
		lines = append(lines, "ClientTransportPlugin "+quote(transport+" exec "+program))
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func (s *Supervisor) findTransport(transport string) (string, error) {
	names := []string{"lyrebird", "obfs4proxy"}
	switch {
	case s.TransportProgram != "":
		names = []string{s.TransportProgram}
	case transport == "snowflake", transport == "webtunnel", transport == "conjure":
		names = []string{transport + "-client", "lyrebird"}
	}
	for _, name := range names {
		// Tor splits the command at spaces.
		if path, err := findProgram(name); err == nil && !strings.Contains(path, " ") {
			return path, nil
		}
	}
	return "", trouble{NoTransport, transport + " needs " + strings.Join(names, " or ")}
}

// findProgram gives a path that holds in any working folder. As in unseenet-node, a bare name may be a file here.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil && name != defaultProgram && filepath.IsLocal(name) {
		path, err = exec.LookPath("./" + name)
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

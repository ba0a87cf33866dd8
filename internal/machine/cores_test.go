package machine

import (
	"runtime"
	"testing"
)

func TestOneThreadIsSpareHoweverOftenItIsAsked(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	runtime.SetDefaultGOMAXPROCS()
	usual := runtime.GOMAXPROCS(0)
	t.Setenv("GOMAXPROCS", "1")
	if SpareAThread(); runtime.GOMAXPROCS(0) != usual {
		t.Errorf("the owner's %d threads became %d", usual, runtime.GOMAXPROCS(0))
	}
	t.Setenv("GOMAXPROCS", "")
	SpareAThread()
	if SpareAThread(); runtime.GOMAXPROCS(0) != usual+1 || Cores() > runtime.NumCPU() {
		t.Errorf("%d threads became %d, of which %d may compute on %d cores", usual, runtime.GOMAXPROCS(0), Cores(), runtime.NumCPU())
	}
}

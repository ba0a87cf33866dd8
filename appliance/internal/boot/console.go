package boot

import (
	"fmt"
	"log/slog"
	"os"
)

// The console is a serial port, if anything. Nothing that is said there is kept.

func say(format string, values ...any) { fmt.Printf("init: "+format+"\n", values...) }

func toConsole(line []byte) { fmt.Printf("%s\n", line) }

func consoleLog() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stdout, nil)) }

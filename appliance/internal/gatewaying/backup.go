package gatewaying

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/gateway"
)

// A backup holds what the journal cannot rebuild as records, which are on the card only from a restore to the gateway's next start.
const savedPrefix = "gateway-saved-"

func savedName(part int) string { return savedPrefix + strconv.Itoa(part) }

func restoredIn(kept *records.Folder) (saved []byte, err error) {
	for part := 1; ; part++ {
		content, err := kept.Read(savedName(part))
		if errors.Is(err, fs.ErrNotExist) {
			return saved, nil
		} else if err != nil {
			return nil, err
		}
		saved = append(saved, content...)
	}
}

// forgetRestored begins with the first part, without which the others are not read.
func forgetRestored(kept *records.Folder) error {
	names, err := kept.Names()
	for _, name := range names {
		if err == nil && strings.HasPrefix(name, savedPrefix) {
			err = kept.Remove(name)
		}
	}
	return err
}

// ForBackup gives the records that say who wrote each export (UN-RFC 0023 section 6.2), whether the gateway runs or not.
func ForBackup(ctx context.Context, kept *records.Folder, folder string) (map[string][]byte, error) {
	k, err := keptIn(kept).Load()
	if err != nil || !k.Gateway.IsSet() {
		return nil, nil //nolint:nilerr // the backup counts a damaged record by itself
	}
	o := k.options(folder, "")
	saved, err := restoredIn(kept)
	if _, absent := os.Lstat(o.Config.Journal()); !errors.Is(absent, fs.ErrNotExist) && saved == nil {
		saved, err = save(ctx, o)
	}
	parts := map[string][]byte{}
	for part := range slices.Chunk(saved, records.MaxSize) {
		parts[savedName(len(parts)+1)] = part
	}
	return parts, err
}

// save tries again, since a gateway that is starting or stopping holds its journal and does not answer.
func save(ctx context.Context, o gateway.Options) ([]byte, error) {
	const tries, patience = 5, time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := gateway.Request{Action: gateway.Save}
	for try := 1; ; try++ {
		answer, err := gateway.Ask(ctx, o.Config.Socket(), request)
		if errors.Is(err, gateway.ErrNotRunning) {
			answer, err = gateway.Do(ctx, o, request)
		}
		if err == nil || try == tries || ctx.Err() != nil {
			return answer.Saved, err
		}
		time.Sleep(time.Second)
	}
}

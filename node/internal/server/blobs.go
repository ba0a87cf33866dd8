package server

import (
	"io"
	"slices"
	"strconv"
	"time"

	"unseenet-box/internal/blob"
	"unseenet-box/node/internal/rules"
)

const (
	blobStaged = "245 blob staged"
	blobBusy   = "445 limit: the node is busy; try again later"
	noSuchBlob = "430 no such blob"
	blobLater  = "436 try later"

	// blobPiece is how much of a blob moves between two notes of progress.
	blobPiece = 32 << 10
)

// stagedBlob waits in memory for its article, so that uploads without postage
// never wear the card (UN-RFC 0027 section 6.2).
type stagedBlob struct {
	id   string
	data []byte
	at   time.Time
}

func (s *session) blobPost(args []string) {
	id := argument(args, 0, "")
	size, ok := parseNumber(argument(args, 1, ""))
	if len(args) != 2 || !ok || !blob.ValidID(id) {
		s.reply("501 syntax: BLOBPOST <blob-id> <octets>")
		return
	}
	if !s.o.Settings.Blobs.Enabled {
		s.reply("445 unsupported")
		return
	}
	switch status := s.o.Judge.BlobStatus(id); {
	case status == rules.BlobRefused:
		s.reply("445 refused")
	case slices.ContainsFunc(s.staged, func(b stagedBlob) bool { return b.id == id }), status == rules.BlobHeld && s.awaitSync():
		s.reply(blobStaged)
	case size < 1 || size > s.o.Settings.Blobs.MaxSize:
		s.reply("445 size")
	case len(s.staged) >= maxStaged || int64(s.stagedSize())+size > maxStagedSize:
		s.reply("445 limit")
	case !s.reserveBlob(int(size)):
		s.reply(blobBusy)
	default:
		s.stage(id, int(size))
	}
}

func (s *session) stage(id string, size int) {
	defer s.releaseBlobs()
	s.reply("345 send blob")
	data := make([]byte, size)
	for piece := range slices.Chunk(data, blobPiece) {
		if _, err := io.ReadFull(s.in, piece); s.inputError(err) != nil {
			return
		}
		s.blobHold.progress(len(piece))
	}
	if blob.ID(data) != id {
		s.reply("445 hash")
		return
	}
	s.staged = append(s.staged, stagedBlob{id, data, s.o.Now()})
	s.reply(blobStaged)
}

// blob answers alike for what it never had, deleted or refuses (UN-RFC 0027 section 6.4).
func (s *session) blob(args []string) {
	if len(args) != 1 || !blob.ValidID(args[0]) {
		s.reply("501 syntax: BLOB <blob-id>")
		return
	}
	switch status := s.o.Judge.BlobStatus(args[0]); {
	case !s.o.Settings.Blobs.Enabled || status == rules.BlobAbsent || status == rules.BlobRefused:
		s.reply(noSuchBlob)
	case status == rules.BlobAwaited:
		s.reply(blobLater)
	default:
		s.sendBlob(args[0])
	}
}

func (s *session) sendBlob(id string) {
	info, err := s.o.Store.BlobInfo(id)
	if !s.found(err, noSuchBlob) {
		return
	}
	if !s.reserveBlob(int(info.Size)) {
		s.reply(blobLater)
		return
	}
	defer s.releaseBlobs()
	data, err := s.o.Judge.Blob(id)
	if !s.found(err, noSuchBlob) {
		return
	}
	s.reply("226 ", strconv.Itoa(len(data)), " ", id)
	s.midAnswer = true
	s.flush()
	for piece := range slices.Chunk(data, blobPiece) {
		if s.send(piece); s.ctx.Err() != nil {
			return
		}
		s.blobHold.progress(len(piece))
	}
}

// reserveBlob waits for room for one more blob.
func (s *session) reserveBlob(size int) bool {
	return s.reserve(&s.blobHold, s.stagedSize()+size, s.limits.blobWait)
}

// releaseBlobs gives back all room but that of the staged blobs.
func (s *session) releaseBlobs() { s.blobHold.resize(s.stagedSize()) }

func (s *session) stagedSize() (size int) {
	for _, b := range s.staged {
		size += len(b.data)
	}
	return size
}

func (s *session) stagedByID() map[string][]byte {
	if len(s.staged) == 0 {
		return nil
	}
	byID := map[string][]byte{}
	for _, b := range s.staged {
		byID[b.id] = b.data
	}
	return byID
}

func (s *session) dropStaleBlobs() {
	s.unstage(func(b stagedBlob) bool { return s.o.Now().Sub(b.at) >= stagedLife })
}

func (s *session) dropStoredBlobs() {
	s.unstage(func(b stagedBlob) bool { return s.o.Judge.BlobStatus(b.id) == rules.BlobHeld })
}

func (s *session) unstage(goes func(stagedBlob) bool) {
	before := len(s.staged)
	if s.staged = slices.DeleteFunc(s.staged, goes); len(s.staged) < before {
		s.releaseBlobs()
	}
}

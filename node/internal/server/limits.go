package server

import "time"

// Numbers that the UN-RFCs or the network's clients fix.
const (
	stateAge = 24 * time.Hour // UN-RFC 0017 section 3

	maxStaged     = 4 // UN-RFC 0027 section 6.2
	maxStagedSize = 8 << 20
	stagedLife    = time.Hour

	maxManifests       = 256     // UN-RFC 0041 section 2.1
	maxManifestsAnswer = 1 << 20 // section 2.3
	manifestsPerMinute = 60

	maxReconcile    = 16 << 20
	maxAuthFailures = 3
)

// Numbers of our own. docs/protocol.md explains them.
const (
	inputSize  = 4 << 10
	outputSize = 64 << 10
	// flushAt leaves room for one more usual article or page in outputSize.
	flushAt = 40 << 10
	// A peer may send a long feed before it reads the first answer.
	maxUnsent, maxUnsentToPeer = 128 << 10, 4 << 20

	// allowance is what a connection may hold without counting against a budget.
	allowance = 12 << 10
	// fairRate, in octets a second, is the pace at which a holder does not fall behind.
	fairRate = 32 << 10
	// maxBlobQueue is how many strangers may wait for room for a blob.
	maxBlobQueue = 16

	maxBatch                           = 128
	maxBatchSize, maxStrangerBatchSize = 256 << 10, 96 << 10
	// maxJudging leaves room when all the strangers that the judge lets wait for a proof do.
	maxJudging = 6 << 20

	firstPage, maxPage = 16, 128
	turnLength         = time.Millisecond
)

// limits are the numbers that tests make smaller.
type limits struct {
	textBudget, blobBudget int
	// idle is how long a read or a write may wait (UN-RFC 0005 section 6).
	idle      time.Duration
	keepalive time.Duration // UN-RFC 0008 section 2.2
	// grace is how far behind the holder of a blob may be before it must make room.
	grace time.Duration
	// blobWait is how long a connection waits for that room.
	blobWait  time.Duration
	authDelay time.Duration // UN-RFC 0016 section 8
}

func defaultLimits() limits {
	return limits{
		textBudget: 16 << 20, blobBudget: 16 << 20,
		idle: 10 * time.Minute, keepalive: 5 * time.Minute,
		grace: 2 * time.Second, blobWait: 10 * time.Second, authDelay: time.Second,
	}
}

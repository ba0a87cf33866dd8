package server

import "time"

// Numbers that the UN-RFCs or the network's clients fix.
const (
	maxStaged     = 4 // UN-RFC 0027 section 6.2
	maxStagedSize = 8 << 20
	stagedLife    = time.Hour

	maxManifests       = 256     // UN-RFC 0041 section 2.1
	maxManifestsAnswer = 1 << 20 // section 2.3
	manifestsPerMinute = 60

	maxReconcile    = 16 << 20
	maxAuthFailures = 3
)

// Numbers of our own. docs/node/protocol.md explains them.
const (
	inputSize  = 4 << 10
	outputSize = 64 << 10
	// flushAt leaves room for one more usual article or page in outputSize.
	flushAt   = 40 << 10
	maxUnread = 128 << 10
	// A peer may send a long feed before it reads the first answer.
	maxUnsent, maxUnsentToPeer = 128 << 10, 4 << 20

	// allowance is how much of a block, a batch or a list of IDs counts against no budget.
	allowance = 8 << 10
	// fairRate, in octets a second, is the pace at which a holder does not fall behind.
	fairRate = 32 << 10

	maxBatch, maxBatchSize = 128, 256 << 10
	// longBatchSize shows that a peer is streaming, and that more is likely to follow.
	longBatchSize = 32 << 10
	// A stranger's batch may wait long for a proof, and must leave room for others.
	maxStrangerBatchSize = 96 << 10

	// gatherFor is the longest that a POST waits for others to share its sync.
	gatherFor = 3 * time.Millisecond

	firstPage, maxPage = 16, 128

	maxTurns   = 8
	turnLength = time.Millisecond
	// A command or a row of a list, and a turn that ran out, count as so many octets moved.
	stepEffort, turnEffort = 512, 256 << 10
	maxEffort              = 4 << 20
)

// limits are the numbers that tests make smaller.
type limits struct {
	articleBudget, requestBudget, answerBudget, blobBudget int
	// idle is how long a read or a write may wait (UN-RFC 0005 section 6).
	idle      time.Duration
	keepalive time.Duration // UN-RFC 0008 section 2.2
	// grace is how far behind a holder may be while others wait. A blob gets twice
	// that, since its article comes two round trips later.
	grace time.Duration
	// blobWait is how long a connection waits for room for a blob.
	blobWait  time.Duration
	authDelay time.Duration // UN-RFC 0016 section 8
}

func defaultLimits() limits {
	return limits{
		articleBudget: 8 << 20, requestBudget: 8 << 20, answerBudget: 12 << 20, blobBudget: 16 << 20,
		idle: 10 * time.Minute, keepalive: 5 * time.Minute,
		grace: time.Second, blobWait: 10 * time.Second, authDelay: time.Second,
	}
}

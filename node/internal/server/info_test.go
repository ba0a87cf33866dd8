package server

import (
	"fmt"
	"testing"

	"unseenet-box/internal/articletest"
)

func TestCapabilities(t *testing.T) {
	always := []string{
		"VERSION 2", "READER", "POST", "IHAVE", "STREAMING", "AUTHINFO USER", "LIST ACTIVE NEWSGROUPS OVERVIEW.FMT HEADERS",
		"NEWNEWS", "OVER MSGID", "HDR", "UNSEENET 1", "UNSEENET-MAXSIZE 65536", "UNSEENET-MINPOW 6", "UNSEENET-MINRIPE -",
		"UNSEENET-NODEINFO", "UNSEENET-WATCH", "UNSEENET-PEERKEY", "UNSEENET-RECONCILE 1", "UNSEENET-MANIFESTS 256", "UNSEENET-SEALEDBOX2",
		"XUNMEET", "XUN-FETCH", "UNSEENET-MARKS 256",
	}
	start(t).dial().list("CAPABILITIES", "101 ", always...)
	start(t, withBlobs).dial().list("CAPABILITIES", "101 ", append(always, "UNSEENET-BLOB 4194304")...)
}

func TestNodeInformation(t *testing.T) {
	const carries = `"carries":{"files":%t,"groups":["*"],"key_bound":"all","new":true,"sites":false}`
	const policyEnd = `"honours_blocks":false,"logging":"accepted articles only, no reading activity","max_size":65536,"min_pow":6,` +
		`"min_ripe":"-","new_groups":"accept","profiles":"accept","retention_days":90,"sites":"refuse"},"software":"unseenet-box 1.2.3","v":1}`
	key := articletest.Key("node").Public()
	start(t).dial().list("LIST UNSEENET.NODEINFO", "215 ",
		fmt.Sprintf(`{`+carries+`,"key_bound":"all","name":"unseenet","node_key":"%s","policy":{"archive":false,"avatars":"refuse","emoji":"refuse",%s`, false, key, policyEnd))

	start(t, withBlobs, func(s *setup) {
		s.Excludes = "talk.*"
		s.Operator.Key, s.Operator.Contact, s.Operator.Description = key.String(), "operator@x", "one\ntwo\u2028three"
	}).dial().list("LIST UNSEENET-NODEINFO", "215 ", fmt.Sprintf(
		`{`+carries+`,"contact":"operator@x","description":"one\ntwo three","key_bound":"all","name":"unseenet","node_key":"%s","operator":"%[2]s",`+
			`"policy":{"archive":false,"avatars":"refuse","blobs":{"daily_per_group":268435456,"daily_per_key":33554432,"encrypted":false,`+
			`"max_size":4194304,"refusal_lists":false,"retention_days":30},"emoji":"refuse","excludes":"talk.*",%s`, true, key, policyEnd))
}

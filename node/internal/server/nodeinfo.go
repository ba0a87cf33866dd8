package server

import (
	"fmt"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

// maxDescription is in characters (UN-RFC 0011 section 3).
const maxDescription = 2048

// nodeInfo is the line of UN-RFC 0011 sections 3 and 4. It names no address, not even
// under UN-RFC 0064, since a node's onion address may be its household's secret.
func (s *Server) nodeInfo() string {
	operator := s.o.Settings.Operator
	info := canon.Object().
		With("v", canon.Int(1)).
		With("name", canon.String(s.o.Settings.Name)).
		With("software", optional(s.o.Software)).
		With("node_key", canon.String(s.o.Key.Public().String())).
		With("operator", optional(operator.Key)).
		With("contact", optional(operator.Contact)).
		With("description", optional(fmt.Sprintf("%.*s", maxDescription, operator.Description))).
		With("carries", s.o.Judge.CarriesField()).
		With("key_bound", keyBound(s.o.Settings.Carries)).
		With("policy", policy(s.o.Settings, s.o.Judge))
	// Canonical JSON leaves U+2028 and its like as they are, and clients end a line at them.
	return onntp.Printable(string(info.Canonical()))
}

// keyBound follows UN-RFC 0040 section 8.
func keyBound(c settings.Carries) canon.Value {
	if !c.Partial {
		return canon.String("all")
	}
	prefixes := make([]canon.Value, len(c.Prefixes))
	for i, prefix := range c.Prefixes {
		prefixes[i] = canon.String(prefix)
	}
	return canon.Array(prefixes...)
}

func policy(s *settings.Settings, judge *rules.Judge) canon.Value {
	var refusalLists canon.Value
	if len(s.Blobs.RefusalKeys) > 0 { // they hold for pictures, even without blobs (UN-RFC 0027 section 7.3)
		refusalLists = canon.Bool(true)
	}
	minRipe := canon.Int(int64(s.MinRipe))
	if s.MinRipe < 0 {
		minRipe = canon.String(s.MinRipe.String())
	}
	return canon.Object().
		With("new_groups", canon.String(s.NewGroups)).
		With("min_pow", canon.Int(int64(s.MinPow))).
		With("min_ripe", minRipe).
		With("retention_days", canon.Int(int64(judge.Retention()/manifest.Day))).
		With("max_size", canon.Int(int64(s.MaxSize))).
		With("archive", canon.Bool(judge.Archives())).
		With("honours_blocks", canon.Bool(s.HonourBlocks)).
		With("profiles", canon.String(s.Profiles)).
		With("avatars", canon.String(s.Avatars)).
		With("sites", canon.String(s.Sites)).
		With("emoji", canon.String(s.Forms.Emoji)).
		With("logging", canon.String(s.Operator.Logging)).
		With("excludes", optional(judge.Excludes())).
		With("refusal_lists", refusalLists).
		With("report_issuers", reportIssuers(s.Forms.Issuers)).
		With("blobs", blobPolicy(s.Blobs))
}

// reportIssuers follows UN-RFC 0045 section 6.
func reportIssuers(issuers []settings.Issuer) canon.Value {
	if len(issuers) == 0 {
		return canon.Value{}
	}
	keys := make([]canon.Value, len(issuers))
	for i, issuer := range issuers {
		keys[i] = canon.String(issuer.Key.String())
	}
	return canon.Array(keys...)
}

// blobPolicy follows UN-RFC 0027 section 8.
func blobPolicy(b settings.Blobs) canon.Value {
	if !b.Enabled {
		return canon.Value{}
	}
	return canon.Object().
		With("max_size", canon.Int(b.MaxSize)).
		With("retention_days", canon.Int(int64(b.Retention/manifest.Day))).
		With("encrypted", canon.Bool(b.Encrypted)).
		With("refusal_lists", canon.Bool(len(b.RefusalKeys) > 0)).
		With("daily_per_key", canon.Int(b.DailyPerKey)).
		With("daily_per_group", canon.Int(b.DailyPerGroup))
}

// optional leaves a member out if it is empty.
func optional(text string) canon.Value {
	if text == "" {
		return canon.Value{}
	}
	return canon.String(text)
}

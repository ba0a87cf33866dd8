package ripening

import (
	"io"

	"unseenet-box/internal/keys"
)

const sealLabel = "unseenet-box ripening 1"

// Seal encrypts a key's files. A nil Seal leaves them as they are.
type Seal struct {
	Secret keys.Secret
	Random io.Reader
}

func (s *Seal) close(data []byte) ([]byte, error) {
	if s == nil {
		return data, nil
	}
	return s.Secret.Encrypt(s.Random, data, []byte(sealLabel))
}

func (s *Seal) open(data []byte) ([]byte, error) {
	if s == nil {
		return data, nil
	}
	return s.Secret.Decrypt(data, []byte(sealLabel))
}

// hide is for what goes into a checksum, which could else be matched against the network's chains.
func (s *Seal) hide(data []byte) []byte {
	if s == nil {
		return data
	}
	sum := keys.Hash(sealLabel, s.Secret[:], data)
	return sum[:]
}

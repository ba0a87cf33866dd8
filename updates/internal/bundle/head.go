package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/updates/internal/keylist"
)

// Head is all that comes before the slot. None of it is to be believed before Verify.
type Head struct {
	Release
	// Size and SlotSum are the slot's.
	Size       int64
	SlotSum    [sha256.Size]byte
	Chain      keylist.Chain
	Signatures []keylist.Block

	// files are those before the signatures, as they came.
	files []file
}

type file struct {
	name string
	data []byte
}

// description is release.json.
type description struct {
	V int `json:"v"`
	Release
	Size int64 `json:"size"`
}

// NewHead describes a slot, without signatures.
func NewHead(chain keylist.Chain, slot *io.SectionReader) (*Head, error) {
	if slot.Size() > maxSlot {
		return nil, fmt.Errorf("a slot has %d MiB at most", maxSlot>>20)
	}
	release, err := ReleaseOf(slot)
	if err != nil {
		return nil, err
	}
	described, err := json.Marshal(description{1, release, slot.Size()})
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(slot, 0, slot.Size())); err != nil {
		return nil, err
	}
	files := []file{{descriptionName, append(described, '\n')}, {listsName, chain.Text()}}
	var sums []byte
	for _, f := range files {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(f.data), f.name)
	}
	sums = fmt.Appendf(sums, "%x  %s\n", hash.Sum(nil), slotName)
	return headOf(append(files, file{sumsName, sums}), nil)
}

func headOf(files []file, signatures []byte) (*Head, error) {
	h := &Head{files: files}
	sums, err := parseSums(string(h.file(sumsName)))
	if err != nil {
		return nil, damaged(err)
	}
	for _, name := range []string{descriptionName, listsName} {
		if sums[name] != sha256.Sum256(h.file(name)) {
			return nil, damaged(fmt.Errorf("%s does not match its checksum", name))
		}
	}
	var d description
	if err := json.Unmarshal(h.file(descriptionName), &d); d.V > 1 {
		return nil, errors.New("the update is in a later format than this version reads; install an earlier update first")
	} else if err != nil || d.V != 1 || d.Size < sectorSize || d.Size > maxSlot {
		return nil, damaged(fmt.Errorf("%s describes no slot of up to %d MiB", descriptionName, maxSlot>>20))
	}
	h.Release, h.Size, h.SlotSum = d.Release, d.Size, sums[slotName]
	var chainErr, signaturesErr error
	h.Chain, chainErr = keylist.ParseChain(h.file(listsName))
	h.Signatures, signaturesErr = keylist.Release.Parse(string(signatures))
	if err := errors.Join(h.check(), chainErr, signaturesErr); err != nil {
		return nil, damaged(err)
	}
	return h, nil
}

func (h *Head) file(name string) []byte {
	if at := slices.IndexFunc(h.files, func(f file) bool { return f.name == name }); at >= 0 {
		return h.files[at].data
	}
	return nil
}

// parseSums takes nothing but sha256sum's lines, so that no other signed text passes for checksums (UN-RFC 0062 section 9).
func parseSums(text string) (map[string][sha256.Size]byte, error) {
	sums := map[string][sha256.Size]byte{}
	for line := range strings.Lines(text) {
		digits, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		sum, err := hex.DecodeString(digits)
		if _, twice := sums[name]; twice || err != nil || len(sum) != sha256.Size {
			return nil, fmt.Errorf("line %d of %s is not the checksum of a further file", len(sums)+1, sumsName)
		}
		sums[name] = [sha256.Size]byte(sum)
	}
	return sums, nil
}

// Sign adds a signature.
func (h *Head) Sign(key keys.Private) {
	h.Signatures = keylist.Release.Sign(h.Signatures, key, h.file(sumsName))
}

// Signers are the keys of list that have signed.
func (h *Head) Signers(list keylist.List) []keys.Public {
	return keylist.Release.Signers(list, h.Signatures, h.file(sumsName))
}

// Verify tells whether the release is valid for a box that knows this of its publisher (UN-RFC 0062 section 4).
func (h *Head) Verify(known keylist.Known) error {
	if known.Forked() {
		return errors.New("the publisher has two different key lists of one number, so its keys may have been stolen; " +
			"no update is taken until the owner gives the right lists")
	}
	list, err := known.List()
	if err != nil {
		return err
	}
	switch signed := len(h.Signers(list)); {
	case signed >= list.Stable:
		return nil
	case len(h.Signatures) == 0:
		return errors.New("the update is not signed; get the signed one from its publisher")
	case signed == 0 && !known.Concerns(h.Chain):
		return fmt.Errorf("the update is from the publisher %s, not from %s; get one from the right publisher", h.Chain[0].Hash(), known.Fingerprint())
	default:
		return fmt.Errorf("the update has %d of the %d signatures that it needs from key list %d: it was changed, is not fully signed, "+
			"or was signed with keys that have been replaced; get the newest one from its publisher", signed, list.Stable, list.Seq)
	}
}

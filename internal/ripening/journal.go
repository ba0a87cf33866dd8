package ripening

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"unseenet-box/internal/ripen"
)

// The file "work" is journalFormat and then entries, which are only ever appended:
//
//	octets  4     8     4      size        4
//	field   size  done  speed  checkpoint  CRC-32
//
// Each checksum goes on from the one before, and the first from the segment's start
// and length. So nothing counts that follows damage, or belongs to another segment.
const (
	journalFormat = "unseenet-box work 1\n"
	entryHead     = 16
	maxCheckpoint = 1 << 20
)

// entry is a checkpoint, with the iterations that it is worth and those of a second.
type entry struct {
	done       uint64
	speed      uint32
	checkpoint []byte
}

type journal struct {
	file *os.File
	seal *Seal
	end  int64
	sum  uint32
}

// readJournal hands over the entries of one segment, until take refuses one.
func readJournal(file *os.File, seal *Seal, start ripen.Point, length uint64, take func(entry) bool) *journal {
	j := &journal{file: file, seal: seal, sum: crc32.ChecksumIEEE(seal.hide(fmt.Appendf(nil, "%s %d", start, length)))}
	r := bufio.NewReader(io.NewSectionReader(file, 0, 1<<62))
	if format, _ := r.Peek(len(journalFormat)); string(format) != journalFormat {
		return j
	}
	skipped, _ := r.Discard(len(journalFormat))
	for j.end = int64(skipped); ; {
		head, err := r.Peek(entryHead)
		if err != nil || binary.BigEndian.Uint32(head) > maxCheckpoint {
			return j
		}
		size := entryHead + int(binary.BigEndian.Uint32(head))
		data := make([]byte, size+crc32.Size)
		_, err = io.ReadFull(r, data)
		sum := crc32.Update(j.sum, crc32.IEEETable, data[:size])
		if err != nil || sum != binary.BigEndian.Uint32(data[size:]) {
			return j
		}
		checkpoint, err := seal.open(data[entryHead:size])
		if err != nil || !take(entry{binary.BigEndian.Uint64(data[4:]), binary.BigEndian.Uint32(data[12:]), checkpoint}) {
			return j
		}
		j.end, j.sum = j.end+int64(len(data)), sum
	}
}

// add writes an entry in place of whatever follows the last good one.
func (j *journal) add(e entry) (err error) {
	if e.checkpoint, err = j.seal.close(e.checkpoint); err != nil {
		return err
	}
	data := binary.BigEndian.AppendUint32(nil, uint32(len(e.checkpoint)))
	data = binary.BigEndian.AppendUint64(data, e.done)
	data = append(binary.BigEndian.AppendUint32(data, e.speed), e.checkpoint...)
	sum := crc32.Update(j.sum, crc32.IEEETable, data)
	if data = binary.BigEndian.AppendUint32(data, sum); j.end == 0 {
		data = append([]byte(journalFormat), data...)
	}
	if err := j.file.Truncate(j.end); err != nil {
		return err
	}
	if _, err := j.file.WriteAt(data, j.end); err != nil {
		return err
	}
	j.end, j.sum = j.end+int64(len(data)), sum
	return j.file.Sync()
}

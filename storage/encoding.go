package storage

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// ErrDamaged marks stored data that is missing or fails its checksum.
var ErrDamaged = errors.New("stored data is damaged (run `warren check`)")

const checksumSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal appends a checksum of data[start:]. The seed is the data's own number,
// so that sound bytes in the wrong place fail too.
func seal(seed uint64, data []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Update(uint32(seed), castagnoli, data[start:]))
}

// unseal checks what seal made, and returns it without the checksum.
func unseal(seed uint64, sealed []byte) ([]byte, error) {
	end := len(sealed) - checksumSize
	if end <= 0 || crc32.Update(uint32(seed), castagnoli, sealed[:end]) != binary.LittleEndian.Uint32(sealed[end:]) {
		return nil, ErrDamaged
	}
	return sealed[:end], nil
}

// decoder reads data that has passed its checksum, so it checks nothing.
type decoder []byte

func (d *decoder) more() bool { return len(*d) > 0 }

func (d *decoder) take(n int) []byte {
	taken := (*d)[:n:n]
	*d = (*d)[n:]
	return taken
}

func (d *decoder) byte() byte { return d.take(1)[0] }

func (d *decoder) uint() uint64 {
	value, n := binary.Uvarint(*d)
	*d = (*d)[n:]
	return value
}

// delta reads what appendDelta wrote.
func (d *decoder) delta(previous uint64) uint64 {
	value, n := binary.Varint(*d)
	*d = (*d)[n:]
	return previous + uint64(value)
}

func (d *decoder) sized() []byte { return d.take(int(d.uint())) }

func appendUints(dst []byte, values ...uint64) []byte {
	for _, value := range values {
		dst = binary.AppendUvarint(dst, value)
	}
	return dst
}

func appendDelta(dst []byte, previous, value uint64) []byte {
	return binary.AppendVarint(dst, int64(value-previous))
}

func appendSized[T ~string | ~[]byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

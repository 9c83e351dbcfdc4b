package file

import (
	"errors"
	"fmt"
	"io"
)

// searchBytes is how much SkipDamage reads at a time.
const searchBytes = 64 << 10

// SkipDamage looks past the part at which Scan has stopped for the header of a keyframe, and reports whether it has found
// one for Scan to go on from. Another call looks only at what the file has gained.
func (r *Reader) SkipDamage() (found bool, err error) {
	r.searched = max(r.searched, r.End+1)
	buffer := make([]byte, searchBytes)
	for {
		read, err := r.source.ReadAt(buffer, r.searched)
		for rest := buffer[:read]; len(rest) >= headerSize; rest = rest[1:] {
			if isKeyframeHeader((*[headerSize]byte)(rest)) {
				r.End = r.searched
				return true, nil
			}
			r.searched++
		}
		switch {
		case read == len(buffer):
		case errors.Is(err, io.EOF):
			return false, nil
		default:
			return false, fmt.Errorf("%w, at byte %d: %w", ErrRead, r.searched, err)
		}
	}
}

func isKeyframeHeader(data *[headerSize]byte) bool {
	if kind := Kind(data[0]); kind != StartPart && kind != KeyframePart {
		return false
	}
	_, isSound := parseHeader(data)
	return isSound
}

package configs

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written like "16MiB".
type Size int64

// Units of Size.
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

// String uses the largest unit that needs no rounding, so the text reads back as s.
func (s Size) String() string {
	for _, unit := range []struct {
		size Size
		name string
	}{{GiB, "GiB"}, {MiB, "MiB"}, {KiB, "KiB"}} {
		if s != 0 && s%unit.size == 0 {
			return fmt.Sprintf("%d%s", s/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%dB", s)
}

// ambiguousSize matches what humanize would misread: it takes "1,5MiB" for 15 MiB
// and "64.000" for 64 bytes.
var ambiguousSize = regexp.MustCompile(`,|\.\d*\s*[bB]?$`)

func sizeBetween(least, most Size) func(string) (Size, error) {
	return func(text string) (Size, error) {
		n, err := humanize.ParseBytes(text)
		switch {
		case err != nil || ambiguousSize.MatchString(text):
			return 0, errors.New("want a size such as 16MiB, 1.5GiB or 65536")
		case n > uint64(most):
			return 0, fmt.Errorf("want at most %v", most)
		case n < uint64(least):
			return 0, fmt.Errorf("want at least %v", least)
		}
		return Size(n), nil
	}
}

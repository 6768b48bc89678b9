package stomp

import "bytes"

// Limits bounds one frame. Input past a limit is refused as soon as that shows.
type Limits struct {
	HeaderBytes int // the command and headers with their line ends, and the blank line
	Headers     int
	BodyBytes   int
}

// Parser reads the frames of one stream. It remembers how far it has scanned an
// incomplete frame, so a frame costs linear time however it is split.
type Parser struct {
	Version Version // may change between frames
	Limits  Limits

	progress
	lines     []headerLine
	unescaped []byte
}

// progress describes the frame being read. Offsets count from its first byte,
// so the caller is free to move its buffer between calls.
type progress struct {
	scanned    int // where the search for the next line end or NUL resumes
	lineStart  int
	commandEnd int // zero until the command is read
	bodyStart  int // zero until the blank line is read
	size       int // of the whole frame; zero until known
}

type headerLine struct{ start, colon, end int }

// Parse reads the next frame of b into f, reusing f.Headers, and returns the
// number of bytes consumed. It does not modify b.
//
// Heart-beats before the frame are consumed, even when the error is
// ErrIncomplete. The next call must then be given b[n:] and what has arrived since.
func (p *Parser) Parse(b []byte, f *Frame) (n int, err error) {
	n = skipHeartBeats(b)
	b = b[n:]
	if p.bodyStart == 0 {
		if err := p.scanHead(b); err != nil {
			return n, err
		}
	}
	if err := p.scanBody(b); err != nil {
		return n, err
	}
	if err := p.fill(b, f); err != nil {
		return n, err
	}
	n += p.size
	p.progress, p.lines = progress{}, p.lines[:0]
	return n, nil
}

// Needed returns the whole size of the incomplete frame if its content-length
// has been read, and otherwise zero.
func (p *Parser) Needed() int { return p.size }

func skipHeartBeats(b []byte) (n int) {
	for {
		switch {
		case n < len(b) && b[n] == '\n':
			n++
		case n+1 < len(b) && b[n] == '\r' && b[n+1] == '\n':
			n += 2
		default:
			return n
		}
	}
}

// scanHead reads as far as the blank line.
func (p *Parser) scanHead(b []byte) error {
	if len(b) == 0 || len(b) == 1 && b[0] == '\r' {
		return ErrIncomplete // perhaps half a heart-beat
	}
	from := p.scanned
	if err := p.scanLines(b[:min(len(b), p.Limits.HeaderBytes)]); err != nil {
		return err
	}
	switch {
	case bytes.IndexByte(b[from:p.scanned], 0) >= 0:
		return refuse(ErrMalformed, "a NUL comes before the blank line that ends the headers")
	case p.bodyStart > 0:
		return p.readContentLength(b)
	case len(b) >= p.Limits.HeaderBytes:
		return refuse(ErrHeadTooLarge, "the limit is %d bytes", p.Limits.HeaderBytes)
	}
	return ErrIncomplete
}

func (p *Parser) scanLines(b []byte) error {
	for {
		i := bytes.IndexByte(b[p.scanned:], '\n')
		if i < 0 {
			p.scanned = len(b)
			return nil
		}
		start, end := p.lineStart, p.scanned+i
		p.scanned, p.lineStart = end+1, end+1
		if end > start && b[end-1] == '\r' {
			end--
		}
		if start == 0 {
			p.commandEnd = end
			continue
		}
		if start == end {
			p.bodyStart = p.scanned
			return nil
		}
		colon := bytes.IndexByte(b[start:end], ':')
		if colon <= 0 {
			return refuse(ErrMalformed, "header %.60q is not name:value", b[start:end])
		}
		if len(p.lines) >= p.Limits.Headers {
			return refuse(ErrTooManyHeaders, "the limit is %d", p.Limits.Headers)
		}
		p.lines = append(p.lines, headerLine{start, start + colon, end})
	}
}

func (p *Parser) readContentLength(b []byte) error {
	for _, l := range p.lines {
		if string(b[l.start:l.colon]) == ContentLength {
			length, err := parseLength(b[l.colon+1:l.end], p.Limits.BodyBytes)
			if err == nil {
				p.size = p.bodyStart + length + 1
			}
			return err
		}
	}
	return nil
}

func parseLength(text []byte, limit int) (length int, err error) {
	if len(text) == 0 {
		return 0, refuse(ErrMalformed, "content-length is empty")
	}
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, refuse(ErrMalformed, "content-length %.30q is not a number of bytes", text)
		}
		digit := int(c - '0')
		if length > limit/10 || length*10 > limit-digit {
			return 0, refuse(ErrBodyTooLarge, "content-length %.30q is over the limit of %d bytes", text, limit)
		}
		length = length*10 + digit
	}
	return length, nil
}

// scanBody finds the NUL that ends the frame.
func (p *Parser) scanBody(b []byte) error {
	if p.size > 0 {
		if len(b) < p.size {
			return ErrIncomplete
		}
		if b[p.size-1] != 0 {
			return refuse(ErrMalformed, "no NUL follows the %d bytes of content-length", p.size-1-p.bodyStart)
		}
		return nil
	}
	end := len(b)
	i := bytes.IndexByte(b[p.scanned:], 0)
	if i >= 0 {
		end = p.scanned + i
	}
	if end-p.bodyStart > p.Limits.BodyBytes {
		return refuse(ErrBodyTooLarge, "the limit is %d bytes", p.Limits.BodyBytes)
	}
	if i < 0 {
		p.scanned = end
		return ErrIncomplete
	}
	p.size = end + 1
	return nil
}

// fill points f at the complete frame in b.
func (p *Parser) fill(b []byte, f *Frame) error {
	f.Command = commandOf(b[:p.commandEnd])
	f.Body = b[p.bodyStart : p.size-1 : p.size-1]
	f.Headers = f.Headers[:0]
	for _, l := range p.lines {
		f.Headers = append(f.Headers, Header{b[l.start:l.colon:l.colon], b[l.colon+1 : l.end : l.end]})
	}
	if p.Version.For(f.Command) == V10 || bytes.IndexByte(b[:p.bodyStart], '\\') < 0 {
		return nil
	}
	p.unescaped = p.unescaped[:0]
	for i := range f.Headers {
		h := &f.Headers[i]
		var err error
		if h.Name, err = p.unescape(h.Name); err != nil {
			return err
		}
		if h.Value, err = p.unescape(h.Value); err != nil {
			return err
		}
	}
	return nil
}

// unescape decodes text into the parser's buffer ("Value Encoding").
func (p *Parser) unescape(text []byte) ([]byte, error) {
	i := bytes.IndexByte(text, '\\')
	if i < 0 {
		return text, nil
	}
	out, start, rest := p.unescaped, len(p.unescaped), text
	for ; i >= 0; i = bytes.IndexByte(rest, '\\') {
		escape := rest[i:min(i+2, len(rest))]
		c, ok := p.Version.unescape(escape)
		if !ok {
			return nil, refuse(ErrInvalidEscape, "%q in header text %.60q", escape, text)
		}
		out, rest = append(append(out, rest[:i]...), c), rest[i+2:]
	}
	out = append(out, rest...)
	p.unescaped = out
	return out[start:len(out):len(out)], nil
}

func (v Version) unescape(escape []byte) (c byte, ok bool) {
	switch string(escape) {
	case `\n`:
		return '\n', true
	case `\c`:
		return ':', true
	case `\\`:
		return '\\', true
	case `\r`:
		return '\r', v >= V12
	}
	return 0, false
}

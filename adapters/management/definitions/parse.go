package definitions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/warrenmq/warren/internal/jsontext"
	"github.com/warrenmq/warren/internal/textfile"
)

// MaxFileSize is the most that one file may have.
const MaxFileSize = 128 << 20

// ErrTooLarge is for a file past MaxFileSize.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB: import its vhosts one by one", MaxFileSize>>20)

// Set is what one or more files define.
type Set struct {
	// Into, unless it is empty, is the one vhost for all that is added, whichever the files name.
	Into string

	users            []entry[user]
	vhosts           []entry[vhost]
	permissions      []entry[permission]
	topicPermissions []entry[topicPermission]
	globalParameters []entry[globalParameter]
	policies         []entry[policy]
	limits           []entry[vhost]
	queues           []entry[queue]
	exchanges        []entry[exchange]
	bindings         []entry[binding]

	// named has the vhosts that entries name.
	named   map[string]bool
	notices []Notice
	entries int
}

type entry[T described] struct {
	position
	value T
}

// header has the members that only describe a file, or the vhost that it came from.
var header = []string{
	"rabbit_version", "rabbitmq_version", "product_name", "product_version", "rabbitmq_definition_format",
	"original_cluster_name", "original_vhost_name", "explanation", "metadata", "description", "limits",
}

// HasUsers reports whether the set defines any.
func (s *Set) HasUsers() bool { return len(s.users) > 0 }

// Add reads a file, whose name may be empty. It judges only the form of what is in it.
func (s *Set) Add(name string, raw []byte) error {
	text, err := textfile.Decode(raw)
	switch {
	case len(raw) > MaxFileSize:
		err = ErrTooLarge
	case err != nil:
	case len(bytes.TrimSpace(text)) == 0:
		err = errors.New("it is empty")
	case !json.Valid(text): // only this tells where, in all of the text, a mistake is
		err = jsontext.Explain(json.Unmarshal(text, new(struct{})), text)
	default:
		if s.named == nil {
			s.named = map[string]bool{}
		}
		p := parser{set: s, text: text, decoder: json.NewDecoder(bytes.NewReader(text)), at: position{File: name, Line: 1}}
		return p.readDocument()
	}
	return &Error{position{File: name}, err}
}

// parser goes through JSON that is known to be valid, so its decoder cannot fail.
type parser struct {
	set     *Set
	text    []byte
	decoder *json.Decoder
	// at is the position of text[counted].
	at      position
	counted int
	// unknown has the members that definitions do not have.
	unknown []string
}

// peek moves at to the next name or value, and returns its first byte.
func (p *parser) peek() byte {
	start := len(p.text) - len(bytes.TrimLeft(p.text[p.decoder.InputOffset():], " \t\r\n,:"))
	p.at.Line += bytes.Count(p.text[p.counted:start], []byte("\n"))
	p.set.entries++
	p.counted, p.at.order = start, p.set.entries
	return p.text[start]
}

func (p *parser) token() json.Token {
	token, _ := p.decoder.Token()
	return token
}

func (p *parser) value() (raw json.RawMessage) {
	_ = p.decoder.Decode(&raw)
	return raw
}

func (p *parser) fail(format string, args ...any) error {
	return &Error{p.at, fmt.Errorf(format, args...)}
}

func (p *parser) note(subject, format string, args ...any) {
	p.set.notices = append(p.set.notices, Notice{p.at, subject, fmt.Sprintf(format, args...)})
}

func (p *parser) readDocument() (err error) {
	if p.peek() != '{' {
		return p.fail(`definitions are a JSON object, with lists such as "queues" in it`)
	}
	s := p.set
	vhosts, bindings, members := len(s.vhosts), len(s.bindings), 0
	for p.token(); err == nil && p.decoder.More(); members++ {
		p.peek()
		err = p.readMember(p.token().(string))
	}
	// Such as the error that was saved by a download that failed.
	if members > 0 && len(p.unknown) == members {
		return p.fail(`these are not definitions: there is no list such as "queues", but %.100q`, p.unknown[:min(members, 5)])
	}
	// Only rabbitmqctl writes limits into its vhosts.
	if slices.ContainsFunc(s.vhosts[vhosts:], func(v entry[vhost]) bool { return v.value.Limits != nil }) {
		for i := range s.bindings[bindings:] {
			s.bindings[bindings+i].value.mayDangle = true
		}
	}
	return err
}

func (p *parser) readMember(name string) error {
	s := p.set
	if s.Into != "" && slices.Contains([]string{"users", "vhosts", "permissions", "topic_permissions", "global_parameters"}, name) {
		if p.peek(); len(bytes.Trim(p.value(), "[] \t\r\n")) > 0 {
			p.note(fmt.Sprintf("the list %q", name), "left out, since this import is into one vhost")
		}
		return nil
	}
	switch name {
	case "users":
		return readList(p, name, &s.users, nil)
	case "vhosts":
		return readList(p, name, &s.vhosts, p.sortVHost)
	case "permissions":
		return readList(p, name, &s.permissions, nil)
	case "topic_permissions":
		return readList(p, name, &s.topicPermissions, nil)
	case "parameters":
		return readList(p, name, new([]entry[parameter]), p.sortParameter)
	case "global_parameters":
		return readList(p, name, &s.globalParameters, nil)
	case "policies":
		return readList(p, name, &s.policies, nil)
	case "queues":
		return readList(p, name, &s.queues, nil)
	case "exchanges":
		return readList(p, name, &s.exchanges, nil)
	case "bindings":
		return readList(p, name, &s.bindings, nil)
	}
	if p.value(); !slices.Contains(header, name) {
		p.unknown = append(p.unknown, name)
		p.note(fmt.Sprintf("the member %.100q", name), "ignored, since definitions have none of that name")
	}
	return nil
}

// readList lets sort, if there is one, take from each entry what belongs in other lists.
func readList[T described](p *parser, name string, list *[]entry[T], sort func(T) error) error {
	if first := p.peek(); first == 'n' {
		p.value()
		return nil
	} else if first != '[' {
		return p.fail("%q must be a list", name)
	}
	p.token()
	for number := 1; p.decoder.More(); number++ {
		var value T
		p.peek()
		err := decode(p, p.value(), &value)
		if err == nil && sort != nil {
			err = sort(value)
		}
		if err != nil {
			return p.fail("entry %d of %q: %w", number, name, err)
		}
		*list = append(*list, entry[T]{p.at, value})
	}
	p.token()
	return nil
}

// decode lists a field that it does not know, which may be a typo or a later RabbitMQ's.
func decode[T described](p *parser, raw []byte, value *T) error {
	unknown := jsontext.Unmarshal(raw, value, true)
	if unknown != nil {
		if err := json.Unmarshal(raw, value); err != nil {
			return jsontext.Explain(err, raw)
		}
	}
	if field := (*value).lacks(); field != "" {
		return fmt.Errorf("it has no %q", field)
	}
	if scoped, ok := any(value).(interface{ vhost() *string }); ok {
		if err := p.place(scoped.vhost()); err != nil {
			return err
		}
	}
	if unknown != nil {
		noteUnknown(p, raw, *value)
	}
	return nil
}

// noteUnknown decodes each field alone, since a decoder stops at the first that it does not know.
func noteUnknown[T described](p *parser, raw []byte, value T) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // it has been read as an object
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: fields[name]}) // and its values are valid
		if err := jsontext.Decode(alone, new(T), true); err != nil {
			p.note(value.subject(), "ignored the %.200v", err)
		}
	}
}

func (p *parser) place(vhost *string) error {
	s := p.set
	if *vhost != "" {
		s.named[*vhost] = true
	}
	switch {
	case s.Into == "" && *vhost == "":
		return errors.New(`it has no "vhost": the definitions of a single vhost are imported by naming one, with --vhost or in /api/definitions/{vhost}`)
	case s.Into != "" && len(s.named) > 1:
		return errors.New("the file has several vhosts, which would be merged: import it without naming one")
	}
	*vhost = cmp.Or(s.Into, *vhost)
	return nil
}

func (p *parser) sortVHost(v vhost) error {
	if p.set.named[v.Name] = true; len(v.Limits) > 0 {
		p.set.limits = append(p.set.limits, entry[vhost]{p.at, v})
	}
	return nil
}

func (p *parser) sortParameter(given parameter) error {
	s := p.set
	switch given.Component {
	case operatorPolicies:
		value := policy{Name: given.Name, operator: true}
		if s.Into == "" {
			value.scope = given.scope
		}
		err := decode(p, given.Value, &value)
		s.policies = append(s.policies, entry[policy]{p.at, value})
		return err
	case vhostLimits:
		value := vhost{Name: given.VHost}
		err := jsontext.Decode(given.Value, &value.Limits, false)
		s.limits = append(s.limits, entry[vhost]{p.at, value})
		return err
	}
	p.note(given.subject(), "left out, since Warren has no such component")
	return nil
}

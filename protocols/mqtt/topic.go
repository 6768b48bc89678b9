package mqtt

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ValidateTopic returns an ErrInvalidTopic unless topic can be published to (4.7).
func ValidateTopic[T string | []byte](topic T) error { return checkTopic(0, topic) }

// ValidateFilter returns an ErrInvalidFilter unless filter can be subscribed to (4.7).
func ValidateFilter(filter string) error { return checkFilter(0, filter) }

// plainTopicByte marks the bytes that need no closer look in a topic name.
var plainTopicByte = func() (plain [256]bool) {
	for c := 1; c < utf8.RuneSelf; c++ {
		plain[c] = c != '+' && c != '#'
	}
	return plain
}()

func checkTopic[T string | []byte](t Type, topic T) error {
	fault := lengthFault(len(topic))
	for i := 0; fault == "" && i < len(topic); i++ {
		if !plainTopicByte[topic[i]] {
			fault = topicFault([]byte(topic[i:]))
			break
		}
	}
	if fault != "" {
		return invalidText(ErrInvalidTopic, t, string(topic), fault)
	}
	return nil
}

func topicFault(topic []byte) string {
	for _, c := range topic {
		if c == '+' || c == '#' {
			return "holds a wildcard" // [MQTT-3.3.2-2]
		}
	}
	return textFault(topic)
}

func checkFilter(t Type, filter string) error {
	if fault := filterFault(filter); fault != "" {
		return invalidText(ErrInvalidFilter, t, filter, fault)
	}
	return nil
}

func filterFault(filter string) string {
	if fault := lengthFault(len(filter)); fault != "" {
		return fault
	}
	for rest, more := filter, true; more; {
		var level string
		level, rest, more = strings.Cut(rest, "/")
		if len(level) > 1 && strings.ContainsAny(level, "+#") {
			return "has a wildcard that is not a whole level" // [MQTT-4.7.1-3]
		}
		if level == "#" && more {
			return "goes on after #" // [MQTT-4.7.1-2]
		}
	}
	return textFault([]byte(filter))
}

func lengthFault(n int) string {
	switch {
	case n == 0:
		return "is empty" // [MQTT-4.7.3-1]
	case n > MaxStringLength:
		return "is longer than 65535 bytes" // [MQTT-4.7.3-3]
	}
	return ""
}

// textFault applies the rules for every MQTT string (1.5.3).
func textFault(text []byte) string {
	switch {
	case !utf8.Valid(text):
		return "is not UTF-8"
	case bytes.IndexByte(text, 0) >= 0:
		return "holds a NUL"
	}
	return ""
}

func invalidText(kind error, t Type, text, fault string) error {
	return &Error{kind, t, fmt.Sprintf("%.80q %s", text, fault)}
}

package mqtt

import (
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/mqtt"
)

const sharePrefix = "$share/"

// The values of Retain Handling (3.8.3.1).
const (
	retainAlways = iota
	retainIfNew
)

// parseFilter returns the reason to refuse a filter with, or an error where that ends the connection.
func (c *connection) parseFilter(text string) (s core.Subscription, _ mqtt.Reason, _ error) {
	err := mqtt.ValidateFilter(text)
	if err != nil && c.version < mqtt.V5 {
		return s, 0, err
	}
	s.Filter = text
	if rest, shared := strings.CutPrefix(text, sharePrefix); shared && err == nil {
		if s.Group, s.Filter, _ = strings.Cut(rest, "/"); s.Group == "" || s.Filter == "" || strings.ContainsAny(s.Group, "+#") {
			err = mqtt.Errorf(mqtt.TopicFilterInvalid, "%.80q is not of the form %sgroup/filter", text, sharePrefix) // [MQTT-4.8.2-2]
		}
	}
	switch {
	case err == nil:
		return s, mqtt.Success, nil
	case c.version == mqtt.V31: // its SUBACK has no code for a failure
		return s, 0, err
	default:
		c.conn.Log().Debug("refusing a filter", "cause", err)
		return s, mqtt.TopicFilterInvalid, nil
	}
}

// subscribe pauses deliveries until SUBACK is out, which clients expect to come first.
func (c *connection) subscribe(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeSubscribe(frame)
	if err == nil {
		err = c.openInbox()
	}
	if err != nil {
		return err
	}
	c.client.Flush()
	c.conn.Guarded(func() { c.paused++ })
	suback := mqtt.Suback{ID: packet.ID, Reasons: make([]mqtt.Reason, len(packet.Subscriptions))}
	for i, asked := range packet.Subscriptions {
		if suback.Reasons[i], err = c.subscribeTo(asked, packet.SubscriptionID); err != nil {
			return err
		}
	}
	c.client.Replay(c.inbox)
	err = c.answer(suback.Append(nil, c.version))
	c.client.WhenSafe(func() {
		c.conn.Guarded(func() {
			c.paused--
			c.wakeIfBlocked()
		})
	})
	return err
}

func (c *connection) subscribeTo(asked mqtt.Subscription, id uint32) (mqtt.Reason, error) {
	s, reason, err := c.parseFilter(asked.Filter)
	if err != nil || reason.Failed() {
		return reason, err
	}
	s.QoS, s.KeepRetain, s.ID = asked.QoS, asked.RetainAsPublished || c.bridge, id
	if s.Group != "" {
		if asked.NoLocal {
			return 0, mqtt.Errorf(mqtt.ProtocolError, "a shared subscription has No Local") // [MQTT-3.8.3-4]
		}
		return mqtt.Reason(s.QoS), c.join(s)
	}
	s.NoLocal = asked.NoLocal || c.bridge
	old := c.current(s.Filter)
	c.endPeriod(s.Filter, old, &s)
	c.conn.Guarded(func() { c.setFilter(s.Filter, &s) })
	retained := asked.RetainHandling == retainAlways || asked.RetainHandling == retainIfNew && old == nil
	if _, err = c.client.Resubscribe(c.inbox, old, &s, retained); err == nil && retained {
		c.sendCounters(&s)
	}
	return mqtt.Reason(s.QoS), err
}

func (c *connection) unsubscribe(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeUnsubscribe(frame)
	if err != nil {
		return err
	}
	c.client.Flush()
	unsuback := mqtt.Unsuback{ID: packet.ID, Reasons: make([]mqtt.Reason, len(packet.Filters))}
	for i, text := range packet.Filters {
		if unsuback.Reasons[i], err = c.unsubscribeFrom(text); err != nil {
			return err
		}
	}
	return c.answer(unsuback.Append(nil, c.version))
}

func (c *connection) unsubscribeFrom(text string) (mqtt.Reason, error) {
	if _, reason, err := c.parseFilter(text); err != nil || reason.Failed() {
		return reason, err
	}
	if member := c.groups[text]; member != nil {
		return mqtt.Success, c.leave(text, member)
	}
	old := c.current(text)
	if old == nil {
		return mqtt.NoSubscriptionExisted, nil
	}
	c.endPeriod(text, old, nil)
	_, err := c.client.Resubscribe(c.inbox, old, nil, false)
	c.conn.Guarded(func() { c.setFilter(text, nil) })
	return mqtt.Success, err
}

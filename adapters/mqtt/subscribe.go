package mqtt

import (
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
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
	if err == nil && message.TooDeep([]byte(s.Filter)) {
		err = mqtt.Errorf(mqtt.TopicFilterInvalid, "the filter has more than %d levels, which is the limit", message.MaxDepth)
	}
	reason, err := c.verdict(mqtt.Success, err)
	return s, reason, err
}

// verdict turns an error into the reason to refuse one filter with, where that is possible.
func (c *connection) verdict(granted mqtt.Reason, err error) (mqtt.Reason, error) {
	if err == nil {
		return granted, nil
	}
	reason, _ := reasonFor(err)
	// The SUBACK of 3.1 has no code for a failure.
	if c.version == mqtt.V31 || reason != mqtt.TopicFilterInvalid && reason != mqtt.NotAuthorized && reason != mqtt.QuotaExceeded {
		return 0, err
	}
	c.conn.Log().Info("refusing a filter", "cause", err)
	return reason, nil
}

// subscribe pauses deliveries until SUBACK is out, which clients expect to come first.
func (c *connection) subscribe(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeSubscribe(frame)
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
	if c.reserveSharedIDs(); c.inbox != nil {
		c.client.Replay(c.inbox)
	}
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
	if err := c.openInbox(); err != nil {
		return c.verdict(0, err)
	}
	s.QoS, s.KeepRetain, s.ID = asked.QoS, asked.RetainAsPublished || c.bridge, id
	if s.Group != "" {
		if asked.NoLocal {
			return 0, mqtt.Errorf(mqtt.ProtocolError, "a shared subscription has No Local") // [MQTT-3.8.3-4]
		}
		var old *core.Subscription
		if member := c.groups[asked.Filter]; member != nil {
			old = member.group
		}
		return c.verdict(mqtt.Reason(s.QoS), c.join(old, s))
	}
	s.NoLocal = asked.NoLocal || c.bridge
	old := c.current(s.Filter)
	c.endPeriod(s.Filter, old, &s)
	retained := asked.RetainHandling == retainAlways || asked.RetainHandling == retainIfNew && old == nil
	if _, err = c.client.Resubscribe(c.inbox, old, &s, retained); err != nil {
		return c.verdict(0, err)
	}
	if c.conn.Guarded(func() { c.setFilter(s.Filter, &s) }); retained {
		c.sendCounters(&s)
	}
	return mqtt.Reason(s.QoS), nil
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
	c.conn.Guarded(func() { c.setFilter(text, nil); c.unsubscribed = true })
	return mqtt.Success, err
}

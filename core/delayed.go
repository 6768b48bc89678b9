package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// Delayed is a message that waits for its time.
type Delayed struct {
	Glimpse
	// Due is in milliseconds since 1970.
	Due int64
	// Kind is "delay" for one that an exchange holds back. For a queue it is "retry", or
	// "dead_letter" for one that waits for a route. Owner names that exchange or queue.
	Kind, Owner string

	id parcelID
}

var parcelKinds = map[byte]string{parcelDelayed: "delay", parcelRetry: "retry", parcelRedrive: "dead_letter"}

// parcelID stays the same as a parcel moves from bucket to bucket. Like ones that are
// due together differ only in their place in a listing, and any may stand for another.
type parcelID struct {
	due   int64
	hash  uint64
	place int
}

const parcelIDFormat = "%d-%x-%d"

func idOfParcel(wrapped *message.Message) parcelID {
	return parcelID{due: wrapped.Time(), hash: xxhash.Sum64(wrapped.Encoded())}
}

func (id parcelID) String() string { return fmt.Sprintf(parcelIDFormat, id.due, id.hash, id.place) }

func (id parcelID) first() parcelID { return parcelID{id.due, id.hash, 0} }

func (id parcelID) compare(other parcelID) int {
	return cmp.Or(cmp.Compare(id.due, other.due), cmp.Compare(id.hash, other.hash), cmp.Compare(id.place, other.place))
}

func parseParcelID(text string) (id parcelID, err error) {
	if _, err := fmt.Sscanf(text, parcelIDFormat, &id.due, &id.hash, &id.place); err != nil || id.String() != text {
		return id, notAnID(text)
	}
	return id, nil
}

// Delayed returns how many messages wait for their time.
func (v *VHost) Delayed() (n int) {
	for _, bucket := range v.wheel.appendBuckets(nil) {
		n += bucket.Load().Ready
	}
	return n
}

func (wh *wheel) snapshot() map[bucketID]*Queue {
	wh.mu.Lock()
	defer wh.mu.Unlock()
	return maps.Clone(wh.buckets)
}

func (id bucketID) covers(due int64) bool { return due >= id.start && due-id.start < spanOf(id.level) }

// open returns the message in a parcel, or nil if it is not the owner's or the client may
// not read it. An empty owner stands for any.
func (c *Client) open(wrapped *message.Message, owner string) *message.Message {
	name, m := string(wrapped.Key()), contentOf(wrapped)
	switch {
	case owner != "" && name != owner:
	case wrapped.Exchange()[0] == parcelDelayed:
		if c.mayWatch(name, m) {
			return m
		}
	case c.mayRead(name):
		return m
	}
	return nil
}

// BrowseDelayed returns those that the client may read, soonest first, and reports whether
// more follow. They are the owner's, unless that is empty. It reads whole buckets.
func (c *Client) BrowseDelayed(owner string, page Page) (found []Delayed, more bool, err error) {
	var after parcelID
	if page.After != "" {
		if after, err = parseParcelID(page.After); err != nil {
			return nil, false, err
		}
	}
	// Nothing from the cutoff on can be in the page.
	size, cutoff, buckets := 0, parcelID{due: never}, c.vhost.wheel.snapshot()
	likeAfter := 0
	visit := func(s *sight) bool {
		if due := s.message.Time(); due < after.due || more && due > cutoff.due {
			return true
		}
		id := idOfParcel(s.message)
		at := sort.Search(len(found), func(i int) bool { return found[i].id.first().compare(id) > 0 })
		if id == after.first() {
			id.place = likeAfter
			likeAfter++
		} else if at > 0 && found[at-1].id.first() == id {
			id.place = found[at-1].id.place + 1
		}
		if id.compare(after) <= 0 || more && id.compare(cutoff) >= 0 {
			return true
		}
		if m := c.open(s.message, owner); m != nil {
			d := Delayed{page.glimpse(id.String(), m), id.due, parcelKinds[s.message.Exchange()[0]], string(s.message.Key()), id}
			found, size = slices.Insert(found, at, d), size+d.Message.Size()
		}
		for last := len(found) - 1; last >= page.Limit || last > 0 && size > fetchBytes; last-- {
			cutoff, more, size, found = found[last].id, true, size-found[last].Message.Size(), found[:last]
		}
		return true
	}
	for _, id := range slices.SortedFunc(maps.Keys(buckets), func(a, b bucketID) int { return cmp.Compare(a.start, b.start) }) {
		if err == nil && id.start <= cutoff.due && (id.start > after.due || id.covers(after.due)) {
			err = buckets[id].scan(0, 0, visit)
		}
	}
	return found, more, err
}

var errNotWaiting = refuse(NotFound, "no longer waiting")

// CancelDelayed is Remove for the messages that BrowseDelayed shows.
func (c *Client) CancelDelayed(ctx context.Context, owner string, s Selection) (Progress, error) {
	c.Flush()
	p := s.begin()
	wanted := map[parcelID]int{}
	s.IDs = slices.Clone(s.IDs)
	slices.Sort(s.IDs)
	s.IDs = slices.Compact(s.IDs)
	for _, text := range s.IDs {
		id, err := parseParcelID(text)
		if err != nil {
			return p, err
		}
		wanted[id.first()]++
	}
	if s.IDs != nil {
		p.limit = min(p.limit, len(s.IDs))
	}
	choose := func(seen *sight) (onward, bool) {
		id := idOfParcel(seen.message)
		chosen := (s.IDs == nil || wanted[id] > 0) && c.open(seen.message, owner) != nil
		if !chosen {
			return onward{}, false
		}
		if s.IDs != nil {
			wanted[id]--
		}
		var refusal error
		if seen.message.Exchange()[0] == parcelDelayed {
			// Reading an exchange gets a copy, and takes nothing from others.
			refusal = c.check(access.Write, "exchange", string(seen.message.Key()))
		}
		if refusal != nil {
			p.leave(refusal)
		}
		return onward{}, refusal == nil
	}
	// Parcels only move down, so none can slip into a level that has been searched. Those
	// that are on their way have arrived before the next is.
	for level := topLevel; level >= 0; level-- {
		for id, bucket := range c.vhost.wheel.snapshot() {
			if id.level != level || s.IDs != nil && !coversAny(id, wanted) {
				continue
			}
			ends, err := bucket.ends()
			if err == nil {
				err = c.sweep(ctx, bucket, 0, 0, ends[0], &p, choose)
			}
			if err != nil {
				return p, err
			}
			c.vhost.wheel.remove(id, bucket, true)
		}
		c.vhost.wheel.awaitMove()
	}
	p.leaveRest(len(s.IDs), errNotWaiting)
	return p, c.Sync()
}

func coversAny(bucket bucketID, wanted map[parcelID]int) bool {
	for id, count := range wanted {
		if count > 0 && bucket.covers(id.due) {
			return true
		}
	}
	return false
}

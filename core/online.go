package core

import (
	"slices"
	"sync"
	"time"

	"github.com/warrenmq/warren/core/access"
)

// online has the clients that stay, by user, so that a change of rights can reach them.
type online struct {
	mu      sync.Mutex
	clients map[*access.User]roster[Client]
	usage   map[access.ID]usage
	count   int
	sweeps  []func()
	// shunning has the groups in which a message waits for a member who may read it.
	shunning sync.Map
}

// usage is what the logins of one user have, which its limits bound.
type usage struct{ connections, channels int }

func (all *online) use(user *access.User, connections, channels int) {
	u := all.usage[user.ID()]
	u.connections, u.channels = u.connections+connections, u.channels+channels
	if all.usage[user.ID()] = u; u == (usage{}) {
		delete(all.usage, user.ID())
	}
}

// presence is a client's part in that. It is guarded by online.mu.
type presence struct {
	evict    func(error)
	inOnline int
	channels int
	// expiry runs for a user with a token.
	expiry *time.Timer
}

func placeOnline(c *Client) *int { return &c.inOnline }

var errExpired = refuse(Forbidden, "the token has expired")

// Register counts the client as a connection, until Close. Should it lose its right to
// be there, evict is called, from any goroutine and perhaps under a queue's lock.
func (c *Client) Register(evict func(cause error)) error {
	all := &c.broker.online
	all.mu.Lock()
	defer all.mu.Unlock()
	if c.broker.isFull() {
		return refuse(Full, "the broker has %d connections, which is its limit", c.broker.limits.Connections)
	}
	if limits := c.vhost.Settings().Limits; limits.Reached(access.MaxConnections, c.vhost.connections) {
		return refuse(Full, "access to vhost '%s' refused for user '%s': connection limit (%d) is reached",
			c.vhost.name, c.user.Name(), limits[access.MaxConnections])
	}
	if limits := c.user.Account().Limits; limits.Reached(access.MaxConnections, all.usage[c.user.ID()].connections) {
		return refuse(Full, "connection refused for user '%s': user connection limit (%d) is reached", c.user.Name(), limits[access.MaxConnections])
	}
	// From here on a change would find it.
	if err := c.checkAdmitted(); err != nil {
		return err
	}
	clients := all.clients[c.user]
	clients.add(c, placeOnline)
	all.clients[c.user], c.evict = clients, evict
	all.count++
	c.vhost.connections++
	all.use(c.user, 1, 0)
	if expires := c.user.Account().Expires; !expires.IsZero() {
		c.expiry = time.AfterFunc(time.Until(expires), func() { evict(errExpired) })
	}
	return nil
}

// IsFull reports whether the broker has as many connections as it may.
func (b *Broker) IsFull() bool {
	b.online.mu.Lock()
	defer b.online.mu.Unlock()
	return b.isFull()
}

func (b *Broker) isFull() bool {
	return b.limits.Connections > 0 && b.online.count >= b.limits.Connections
}

// Unregister undoes Register, if that was called.
func (c *Client) Unregister() {
	if c.evict == nil {
		return
	}
	all := &c.broker.online
	all.mu.Lock()
	defer all.mu.Unlock()
	clients := all.clients[c.user]
	clients.remove(c, placeOnline)
	if all.clients[c.user] = clients; len(clients) == 0 {
		delete(all.clients, c.user)
	}
	c.vhost.connections--
	all.use(c.user, -1, -c.channels)
	if all.count--; c.expiry != nil {
		c.expiry.Stop()
	}
	c.presence = presence{}
}

// Clients returns those that are registered.
func (b *Broker) Clients() []*Client {
	b.online.mu.Lock()
	defer b.online.mu.Unlock()
	all := make([]*Client, 0, b.online.count)
	for _, clients := range b.online.clients {
		all = append(all, clients...)
	}
	return all
}

// Evict tells a client that is registered to go. Any goroutine may call it.
func (c *Client) Evict(cause error) {
	c.broker.online.mu.Lock()
	evict := c.evict
	c.broker.online.mu.Unlock()
	if evict != nil {
		evict(cause)
	}
}

// OpenChannel counts a part of a registered client against its user's limit, until
// CloseChannel or Unregister.
func (c *Client) OpenChannel() error {
	all := &c.broker.online
	all.mu.Lock()
	defer all.mu.Unlock()
	if limits := c.user.Account().Limits; limits.Reached(access.MaxChannels, all.usage[c.user.ID()].channels) {
		return refuse(Full, "number of channels opened for user '%s' has reached the maximum allowed user limit of (%d)",
			c.user.Name(), limits[access.MaxChannels])
	}
	c.channels++
	all.use(c.user, 0, 1)
	return nil
}

// CloseChannel undoes OpenChannel. It must come before Unregister.
func (c *Client) CloseChannel() {
	all := &c.broker.online
	all.mu.Lock()
	defer all.mu.Unlock()
	c.channels--
	all.use(c.user, 0, -1)
}

// Renew gives a client with a token the rights and the expiry of its user's next one.
// For a user whom the broker keeps there is nothing to renew.
func (c *Client) Renew(next *access.User) error {
	if next != c.user && (next.ID() != c.user.ID() || !next.FromToken()) {
		return refuse(Forbidden, "the new secret is for another user than '%s'", c.user.Name())
	}
	if next.FromToken() {
		if c.user.Become(next.Account()); c.expiry != nil {
			c.expiry.Reset(time.Until(next.Account().Expires))
		}
		c.broker.review(c.user)
	}
	return nil
}

// Admitted reports whether the client still has a right to be there. Any goroutine may call it.
func (c *Client) Admitted() bool { return c.checkAdmitted() == nil }

// AfterRevoking has sweep called, with no lock held, whenever clients may have ceased to be
// Admitted. It is for an adapter that keeps some which are not registered.
func (b *Broker) AfterRevoking(sweep func()) {
	b.online.mu.Lock()
	defer b.online.mu.Unlock()
	b.online.sweeps = append(b.online.sweeps, sweep)
}

func (b *Broker) sweep() {
	b.online.mu.Lock()
	sweeps := b.online.sweeps
	b.online.mu.Unlock()
	for _, sweep := range sweeps {
		sweep()
	}
}

func (c *Client) checkAdmitted() error {
	switch {
	case c.vhost.ended.Load():
		return c.vhost.gone()
	case c.user.Account() == access.Deleted:
		return refuse(Forbidden, "user '%s' was deleted", c.user.Name())
	case !c.principal.Load().Admitted():
		return refuse(Forbidden, "access to vhost '%s' refused for user '%s'", c.vhost.name, c.user.Name())
	}
	return nil
}

// review brings a user's clients into line with the user's rights.
func (b *Broker) review(user *access.User) {
	evictions := map[*Client]func(error){}
	b.online.mu.Lock()
	for _, c := range b.online.clients[user] {
		evictions[c] = c.evict
	}
	b.online.mu.Unlock()
	for c, evict := range evictions {
		if err := c.checkStanding(); err != nil {
			evict(err)
		}
		for _, consumer := range c.consumers.all() {
			consumer.review(evict)
		}
	}
	for key := range b.online.shunning.Range {
		q := key.(*Queue)
		q.mu.Lock()
		q.forgive()
		q.serveAndUnlock()
	}
}

// checkStanding also looks at the subscriptions that the client has through queues of its own.
func (c *Client) checkStanding() error {
	if err := c.checkAdmitted(); err != nil {
		return err
	}
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	for _, q := range c.owned {
		for _, b := range q.bindings {
			if err := c.check(access.Read, "exchange", b.source.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Consumer) review(evict func(error)) {
	q := c.queue
	q.mu.Lock()
	wasBarred := c.barred
	if err := c.vet(); err != nil && !wasBarred && !c.Cancelled() {
		evict(err)
	}
	q.delist(c)
	q.enlist(c)
	q.serveAndUnlock()
}

// clientConsumers are those of one client. Its lock comes last.
type clientConsumers struct {
	mu       sync.Mutex
	attached roster[Consumer]
}

func placeInClient(c *Consumer) *int { return &c.inClient }

func (cc *clientConsumers) add(c *Consumer) {
	cc.mu.Lock()
	defer cc.mu.Unlock()
	cc.attached.add(c, placeInClient)
}

func (cc *clientConsumers) remove(c *Consumer) {
	cc.mu.Lock()
	defer cc.mu.Unlock()
	cc.attached.remove(c, placeInClient)
}

func (cc *clientConsumers) count() int {
	cc.mu.Lock()
	defer cc.mu.Unlock()
	return len(cc.attached)
}

func (cc *clientConsumers) all() []*Consumer {
	cc.mu.Lock()
	defer cc.mu.Unlock()
	return slices.Clone(cc.attached)
}

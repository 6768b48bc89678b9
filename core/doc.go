// Package core is the broker's model, free of any protocol, socket or disk:
// vhosts with exchanges, bindings and queues.
//
// An adapter authenticates, opens a [Client] for each connection and does
// everything through it. Messages come back through a [Sink].
//
// Lock order: Broker.mu, VHost.mu, the journal, Queue.mu, a Sink's own lock.
// The pager's lock comes before all of them, and a Client's before a Sink's.
package core

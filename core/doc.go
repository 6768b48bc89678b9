// Package core is the broker's model, free of any protocol, socket or disk:
// vhosts with exchanges, bindings and queues.
//
// An adapter authenticates, opens a [Client] for each connection and does
// everything through it. Messages come back through a [Sink].
//
// Lock order: requests.mu, VHost.burying, the pager, Broker.mu, VHost.mu, the journal, the
// wheel, Queue.mu, a Sink's own lock. Those of retained messages and of sessions
// are last. A Client's comes before a Sink's.
package core

package core

import (
	"log/slog"

	"github.com/warrenmq/warren/core/journal"
)

// Rehearsal returns a new broker with the same limits that stores nothing, on which to try
// a series of changes before any is made. It takes no messages. The caller must Close it.
func (b *Broker) Rehearsal() (*Broker, error) {
	return Open(noStore{}, Options{Limits: b.limits, Log: slog.New(slog.DiscardHandler)})
}

type noStore struct{}

func (noStore) Commit(*journal.Batch) error                                    { return nil }
func (noStore) Read(journal.Lane, uint64, uint64, int) ([]journal.Item, error) { return nil, nil }
func (noStore) Definitions(func(journal.Definition)) error                     { return nil }
func (noStore) Backlog(journal.Lane) journal.Backlog                           { return journal.Backlog{} }
func (noStore) BodyBytes(journal.Lane, uint64, uint64) (int64, error)          { return 0, nil }

package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/warrenmq/warren/core"
)

// sharingSync is how many changes that each wait for the disk are under way at once.
const sharingSync = 256

// Options say how to import.
type Options struct {
	// Owners get all rights in the vhosts that are new, unless the set gives them others.
	Owners []string
	// DryRun changes nothing.
	DryRun bool
	// Strict refuses a set of which anything is not honoured.
	Strict bool
}

// Import adds a set to what the broker has, and returns when that is safe. All of it is tried
// on a rehearsal first, so after an *Error nothing has changed.
func (s *Set) Import(broker *core.Broker, o Options) (*Report, error) {
	rehearsal, err := broker.Rehearsal(append(slices.Collect(maps.Keys(s.named)), s.Into))
	if err != nil {
		return nil, err
	}
	report, err := s.runOn(rehearsal, o, true)
	switch err = cmp.Or(err, rehearsal.Close()); {
	case err != nil:
		return nil, err
	case o.Strict && len(report.NotHonoured) > 0:
		first := report.NotHonoured[0]
		return nil, &Error{first.position, fmt.Errorf("%s would not be honoured (%s): that is 1 of %d", first.Subject, first.Reason, len(report.NotHonoured))}
	case o.DryRun:
		return report, nil
	}
	return s.runOn(broker, o, false)
}

// run is one pass over a set.
type run struct {
	*Set
	broker     *core.Broker
	owners     []string
	rehearsing bool
	clients    map[string]*core.Client
	// leftOut has the queues and exchanges whose bindings must be left out too.
	leftOut map[end]bool
	// hashing keeps slow hashes from taking all processors, and memory for each.
	hashing sync.Mutex

	mu     sync.Mutex
	report Report
	err    error
}

func (s *Set) runOn(broker *core.Broker, o Options, rehearsing bool) (*Report, error) {
	r := &run{
		Set: s, broker: broker, owners: o.Owners, rehearsing: rehearsing, clients: map[string]*core.Client{}, leftOut: map[end]bool{},
		report: Report{Imported: map[string]int{}, NotHonoured: append([]Notice{}, s.notices...)},
	}
	together(r, "users", s.users, r.putUser)
	together(r, "vhosts", s.vhosts, r.putVHost)
	// Without its topic permissions, a user's others would allow more than they should.
	together(r, "topic_permissions", s.topicPermissions, func(at position, p topicPermission) error { return r.grant(at, p.permission) })
	together(r, "permissions", s.permissions, r.grant)
	together(r, "global_parameters", s.globalParameters, r.setParameter)
	// A vhost may have more queues than its limit, which was set later.
	together(r, "", s.limits, r.liftQueueLimit)
	inTurn(r, "exchanges", s.exchanges, r.declareExchange)
	inTurn(r, "queues", s.queues, r.declareQueue)
	inTurn(r, "bindings", s.bindings, r.bind)
	together(r, "vhost_limits", s.limits, r.limitVHost)
	// A policy may dead-letter at once, so the way for that is made first.
	r.setPolicies()
	for _, client := range r.clients {
		r.err = cmp.Or(r.err, client.Sync())
	}
	slices.SortStableFunc(r.report.NotHonoured, func(a, b Notice) int { return cmp.Compare(a.order, b.order) })
	return &r.report, r.err
}

// errPassedOver is for an entry that is neither imported nor worth a notice.
var errPassedOver = errors.New("passed over")

// omission is why an entry is not imported, where the file is not at fault.
type omission string

func (o omission) Error() string { return string(o) }

func leaveOut(format string, args ...any) error {
	return omission("left out, since " + fmt.Sprintf(format, args...))
}

// inTurn is for steps that do not wait for the disk.
func inTurn[T described](r *run, list string, entries []entry[T], step func(position, T) error) {
	for _, e := range entries {
		if r.failed() {
			return
		}
		r.record(list, e.position, e.value, step(e.position, e.value))
	}
}

// together lets steps that wait for the disk share its syncs. Those of one subject keep their order.
func together[T described](r *run, list string, entries []entry[T], step func(position, T) error) {
	if r.rehearsing {
		inTurn(r, list, entries, step)
		return
	}
	bySubject := map[string][]entry[T]{}
	for _, e := range entries {
		subject := e.value.subject()
		bySubject[subject] = append(bySubject[subject], e)
	}
	var steps errgroup.Group
	steps.SetLimit(sharingSync)
	for _, same := range bySubject {
		steps.Go(func() error { inTurn(r, list, same, step); return nil })
	}
	_ = steps.Wait() // failures are recorded
}

func (r *run) failed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err != nil
}

// record counts an entry under its list, if that has a name.
func (r *run) record(list string, at position, what described, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, omitted := errors.AsType[omission](err)
	switch {
	case err == nil && list != "":
		r.report.Imported[list]++
	case err == nil || errors.Is(err, errPassedOver):
	case omitted:
		r.report.NotHonoured = append(r.report.NotHonoured, Notice{at, what.subject(), err.Error()})
	case r.rehearsing:
		r.err = &Error{at, fmt.Errorf("%s: %w", what.subject(), err)}
	case core.ReasonOf(err) == core.Unavailable:
		r.err = err
	default: // it passed the rehearsal, and the rest is still wanted
		r.report.NotHonoured = append(r.report.NotHonoured, Notice{at, what.subject(), "left out, since the broker has changed meanwhile: " + err.Error()})
	}
}

// note is for an entry that is imported, but not in full.
func (r *run) note(at position, what described, format string, args ...any) {
	r.record("", at, what, omission(fmt.Sprintf(format, args...)))
}

// clientIn is for inTurn's steps only.
func (r *run) clientIn(name string) (*core.Client, *core.VHost, error) {
	v, err := r.findVHost(name)
	if err == nil && r.clients[name] == nil {
		r.clients[name] = v.OwnClient()
	}
	return r.clients[name], v, err
}

func (r *run) findVHost(name string) (*core.VHost, error) {
	v, err := r.broker.VHost(name)
	if err != nil {
		return nil, errors.New(`that vhost does not exist: add it to "vhosts"`)
	}
	return v, nil
}

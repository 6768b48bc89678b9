package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/warrenmq/warren/bench/client"
)

// run is one load on one broker, from declaring its queues to deleting them.
type run struct {
	topology
	broker   Broker
	process  *process
	timeout  time.Duration
	progress *progress
	// leftovers is how much of the footprint to remove. It is zero until the broker
	// has been reached, so a drain that cannot connect leaves the messages alone.
	leftovers int
	// retained is set once the broker may hold retained messages of the run.
	retained bool
}

func (r *run) endpoint(protocol string) client.Endpoint {
	e := r.broker.endpoint(protocol, r.timeout)
	e.MQTTVersion = mqttVersions[r.MQTTVersion]
	return e
}

// execute returns a measurement for each phase. Only a separate fill that succeeds leaves anything behind.
func (r *run) execute(ctx context.Context, phase Phase) (measurements []Measurement, err error) {
	defer func() {
		if err == nil && phase == FillPhase {
			return
		}
		if cleanErr := r.cleanUp(ctx, r.leftovers); cleanErr != nil && err == nil {
			err = fmt.Errorf("cleaning up %s: %w", r.prefix, cleanErr)
		} else if cleanErr != nil {
			r.progress.say(fmt.Sprintf("could not clean up %s: %v", r.prefix, cleanErr))
		}
	}()
	if err := r.prepare(ctx, phase); err != nil {
		return nil, err
	}
	bodies := map[Phase]func(*stage) (Measurement, error){WholeRun: (*stage).live, FillPhase: (*stage).fill, DrainPhase: (*stage).drain}
	if r.Idle {
		bodies[WholeRun] = (*stage).idle
	} else if r.Operation != "" {
		bodies[WholeRun] = (*stage).operate
	}
	for _, phase := range r.phases(phase) {
		m, err := r.runStage(ctx, phase, bodies[phase])
		if err != nil {
			return nil, err
		}
		r.progress.say(m.String())
		measurements = append(measurements, m)
	}
	return measurements, nil
}

// footprint returns how many queues, or else MQTT sessions, outlive the run's connections.
func (r *run) footprint() int {
	switch {
	case !r.usesTopics():
		return r.declaredQueues()
	case r.Safe:
		return r.consumers()
	}
	return 0
}

func (r *run) prepare(ctx context.Context, phase Phase) error {
	if phase == DrainPhase {
		return nil
	}
	if phase == FillPhase {
		// An earlier fill may never have been drained.
		if err := r.cleanUp(ctx, r.footprint()); err != nil {
			return err
		}
	}
	if !r.usesTopics() {
		return r.withAdmin(ctx, func(admin *client.Admin) error { return r.declare(ctx, admin, &r.leftovers, r.progress) })
	}
	if r.Fill {
		_, err := r.runStage(ctx, phase, (*stage).register)
		return err
	}
	return nil
}

// cleanUp carries on even if ctx has ended, as it has after an interrupt.
func (r *run) cleanUp(ctx context.Context, count int) error {
	ctx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	err := r.removeFootprint(ctx, count)
	if r.retained {
		err = cmp.Or(err, client.DiscardRetained(ctx, r.endpoint(r.Publish), r.prefix, r.Queues, r.route))
	}
	return err
}

func (r *run) removeFootprint(ctx context.Context, count int) error {
	if count == 0 {
		return nil
	}
	if !r.usesTopics() {
		return r.withAdmin(ctx, func(admin *client.Admin) error { return r.remove(ctx, admin, count, r.progress) })
	}
	for i := range count {
		r.progress.step("discarding sessions", i, count)
		if err := client.DiscardSession(ctx, r.endpoint(r.Consume), r.consumerID(i)); err != nil {
			return err
		}
	}
	return nil
}

// withAdmin lends out a connection that an interrupt closes only while it logs
// in. After that, a declare left in flight could overtake the delete for it.
func (r *run) withAdmin(ctx context.Context, use func(*client.Admin) error) error {
	connCtx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	detach := context.AfterFunc(ctx, hangUp)
	admin, err := client.DialAdmin(connCtx, r.endpoint(client.AMQP))
	if !detach() {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	defer admin.Close()
	return use(admin)
}

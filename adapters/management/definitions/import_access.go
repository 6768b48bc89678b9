package definitions

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/internal/pattern"
)

var noPassword = access.Hash{Algorithm: access.SHA256}

func (r *run) putUser(at position, u user) error {
	password := noPassword
	if existing, err := r.broker.User(u.Name); err == nil {
		password = existing.Account().Password
	}
	switch hasHash := u.Hash != nil && *u.Hash != ""; {
	case u.Password != nil && hasHash:
		return errors.New("give password or password_hash, not both")
	case hasHash:
		value, err := base64.StdEncoding.DecodeString(*u.Hash)
		if err != nil {
			return errors.New("password_hash is not base64")
		}
		given := hashOf(u.Algorithm, string(value))
		if err := given.Check(); err != nil {
			r.note(at, u, "the password is left out, since %v", err)
		} else {
			password = given
		}
	case u.Password != nil && *u.Password != "":
		password = r.hash(*u.Password, password)
	case u.Password != nil || u.Hash != nil:
		password = noPassword
	}
	_, err := r.broker.PutUser(u.Name, &password, u.Tags)
	if err == nil && len(u.Limits) > 0 {
		err = r.broker.LimitUser(u.Name, func(l access.Limits) { maps.Copy(l, u.Limits) })
	}
	return err
}

// hashOf tells the algorithm by the size of a hash, in a file that does not name it.
func hashOf(algorithm, value string) access.Hash {
	for _, guess := range []string{access.MD5, access.SHA512} {
		if h := (access.Hash{Algorithm: guess, Value: value}); algorithm == "" && h.Check() == nil {
			return h
		}
	}
	return access.Hash{Algorithm: cmp.Or(algorithm, access.SHA256), Value: value}
}

// hash keeps the present one if it fits, since a new salt would end the user's tokens.
func (r *run) hash(password string, present access.Hash) access.Hash {
	r.hashing.Lock()
	defer r.hashing.Unlock()
	if r.rehearsing || present.Matches(password) {
		return present
	}
	return r.broker.HashPassword(password)
}

func (r *run) grant(at position, p permission) error {
	allowed := access.Permissions{access.Write: *p.Write, access.Read: *p.Read}
	if p.Exchange == nil {
		allowed[access.Configure] = *p.Configure
	}
	for verb, source := range allowed {
		var alone access.Permissions
		if alone[verb] = source; pattern.IsBeyondGo(alone.Check()) {
			r.note(at, p, "it allows nothing to %v, since %v", access.Verb(verb), alone.Check())
			allowed[verb] = ""
		}
	}
	_, err := r.broker.Grant(p.User, p.place(), allowed)
	return err
}

func (r *run) putVHost(at position, v vhost) error {
	if v.Tracing {
		r.note(at, v, "tracing is left out: watch an exchange instead")
	}
	kind := queueType(cmp.Or(v.Metadata.DefaultQueueType, v.DefaultQueueType))
	if kind == streamType {
		r.note(at, v, "its default queue type is classic, since Warren has no streams")
		kind = classicType
	}
	if _, err := r.broker.AddVHost(v.Name, r.owners...); err != nil {
		return err
	}
	return r.configure(v.Name, func(s *core.VHostSettings) {
		for _, m := range []metadata{v.Metadata, v.metadata} {
			s.Description, s.Protected = *cmp.Or(m.Description, &s.Description), *cmp.Or(m.Protected, &s.Protected)
			if m.Tags != nil {
				s.Tags = m.Tags
			}
		}
		s.DefaultQueueType = cmp.Or(kind, s.DefaultQueueType)
	})
}

func (r *run) configure(name string, edit func(*core.VHostSettings)) error {
	v, err := r.findVHost(name)
	if err != nil {
		return err
	}
	return v.Configure(edit)
}

func (r *run) liftQueueLimit(_ position, v vhost) error {
	return r.configure(v.Name, func(s *core.VHostSettings) { delete(s.Limits, access.MaxQueues) })
}

func (r *run) limitVHost(_ position, v vhost) error {
	return r.configure(v.Name, func(s *core.VHostSettings) { s.Limits = access.Limits(v.Limits) })
}

// rabbitMQTT has the global parameters by which RabbitMQ chooses the vhost of an MQTT client.
var rabbitMQTT = []string{"mqtt_port_to_vhost_mapping", "mqtt_default_vhosts"}

func (r *run) setParameter(at position, p globalParameter) error {
	if strings.HasPrefix(p.Name, internalPrefix) || p.Name == "imported_definition_hash_value" {
		return errPassedOver
	}
	if slices.Contains(rabbitMQTT, p.Name) {
		r.note(at, p, "it is kept, but has no effect: see the setting mqtt.vhost_listeners")
	}
	var value bytes.Buffer
	if err := json.Compact(&value, p.Value); err != nil {
		return err
	}
	_, err := r.broker.SetParameter(p.Name, value.String())
	return err
}

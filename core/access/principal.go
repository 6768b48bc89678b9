package access

import (
	"sync"
	"sync/atomic"

	"github.com/warrenmq/warren/internal/pattern"
)

// Principal is a user within a vhost. It follows changes to the user's rights. Any
// goroutine may use it.
type Principal struct {
	User  *User
	VHost string
	// ClientID is the value of {client_id}, which matches nothing if it is empty.
	ClientID string

	current atomic.Pointer[view]
}

// view is what one account allows a principal.
type view struct {
	account *Account
	// names has nil where all is allowed.
	names    [3]*pattern.Pattern
	admitted bool
	// topics has a *[3]*TopicRule for each exchange that was asked about. It is nil if
	// there are no topic permissions.
	topics *sync.Map
}

func (p *Principal) view() *view {
	a := p.User.Account()
	v := p.current.Load()
	if v != nil && v.account == a {
		return v
	}
	v = &view{account: a}
	var permissions Permissions
	permissions, v.admitted = a.Rights.In(p.VHost)
	for verb, source := range permissions {
		v.names[verb] = a.compile(source)
	}
	if a.Rights.HasTopics(p.VHost) {
		v.topics = new(sync.Map)
	}
	p.current.Store(v)
	return v
}

// Admitted reports whether the user has access to the vhost.
func (p *Principal) Admitted() bool { return p.view().admitted }

// May reports whether the user may do that to a queue or exchange.
func (p *Principal) May(verb Verb, name string) bool {
	re := p.view().names[verb]
	return re == nil || re.Matches(name)
}

// Topics returns the rule for the keys that the user may write or read on a topic
// exchange. It is nil if all may be.
func (p *Principal) Topics(verb Verb, exchange string) *TopicRule {
	v := p.view()
	if v.topics == nil {
		return nil
	}
	rules, known := v.topics.Load(exchange)
	if !known {
		made := new([3]*TopicRule)
		if permissions, limited := v.account.Rights.OnTopics(p.VHost, exchange); limited {
			made[Write] = p.TopicRule(permissions[Write])
			if made[Read] = made[Write]; permissions[Read] != permissions[Write] {
				made[Read] = p.TopicRule(permissions[Read])
			}
		}
		rules, _ = v.topics.LoadOrStore(exchange, made)
	}
	return rules.(*[3]*TopicRule)[verb]
}

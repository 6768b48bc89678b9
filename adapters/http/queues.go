package http

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

type queueJSON struct {
	Name      string `json:"name"`
	Messages  int    `json:"messages"`
	Consumers int    `json:"consumers"`
}

func (r *request) answerQueue(status int, q *core.Queue) error {
	messages, consumers := q.Counts()
	return r.JSON(status, queueJSON{q.Name(), messages, consumers})
}

func declareQueue(r *request) error {
	body, err := r.readBody(maxSmallBody)
	var asked struct {
		Arguments object `json:"arguments"`
	}
	if err == nil && len(body) > 0 {
		err = decodeJSON(body, &asked, `{"arguments":{"x-message-ttl":60000}}`)
	}
	arguments, argumentsErr := tableOf(asked.Arguments)
	if err := cmp.Or(err, argumentsErr); err != nil {
		return err
	}
	for name := range asked.Arguments {
		if !core.IsQueueArgument(name) {
			return refusal(http.StatusBadRequest, "there is no queue argument %.64q", name)
		}
	}
	if r.queueName() == "" {
		return refusal(http.StatusBadRequest, "the queue name is empty")
	}
	status := http.StatusOK
	if _, err := r.client.Queue(r.queueName()); core.IsNotFound(err) {
		status = http.StatusCreated
	}
	if err := r.client.CheckConfigure(r.queueName()); err != nil {
		return err
	}
	q, err := r.client.EnsureQueue(core.QueueSpec{Name: r.queueName(), Durable: true, Arguments: arguments})
	if err := cmp.Or(err, r.client.Sync()); err != nil {
		return err
	}
	return r.answerQueue(status, q)
}

func describeQueue(r *request) error {
	q, err := r.client.Queue(r.queueName())
	if err != nil {
		return err
	}
	return r.answerQueue(http.StatusOK, q)
}

func deleteQueue(r *request) error {
	_, err := r.client.DeleteQueue(r.queueName(), core.DeleteConditions{})
	return r.answerDone(err)
}

func bind(r *request) error   { return r.changeBinding(r.client.Bind) }
func unbind(r *request) error { return r.changeBinding(r.client.Unbind) }

func (r *request) changeBinding(change func(string, core.BindingSpec) error) error {
	filter, err := r.filter()
	if err == nil {
		_, err = r.client.Queue(r.queueName())
	}
	if err == nil {
		err = change(r.queueName(), core.BindingSpec{Exchange: message.TopicExchange, Key: filter, Filter: true})
	}
	return r.answerDone(err)
}

func (r *request) answerDone(err error) error {
	if err := cmp.Or(err, r.client.Sync()); err != nil {
		return err
	}
	return r.NoContent(http.StatusNoContent)
}

// filter returns the end of the path.
func (r *request) filter() (string, error) {
	filter := r.Param("*")
	if !message.IsTopic(topic.Example(filter)) {
		return "", refusal(http.StatusBadRequest, "%.300q is not a topic filter: it is a topic in which any level may be +, "+
			"and the last may be #, written %%23", filter)
	}
	if strings.HasPrefix(filter, "$share/") {
		return "", refusal(http.StatusBadRequest, "$share/ is only for MQTT: to share messages, have several clients receive from one queue")
	}
	return filter, nil
}

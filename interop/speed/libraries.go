package main

import (
	"crypto/rand"
	"errors"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/bench"
	"github.com/warrenmq/warren/bench/client"
)

func amqpURL(b bench.Broker) string {
	return "amqp://" + url.UserPassword(b.User, b.Password).String() + "@" + b.Address(client.AMQP) + "/" + url.PathEscape(b.VHost)
}

func uniqueName() string { return "bench-" + rand.Text()[:8] }

// pace sends count messages, and returns their rate once all are confirmed and have arrived.
func pace(count int, arrived <-chan struct{}, send func() (confirmed func() error, err error)) (float64, error) {
	began := time.Now()
	confirms := make([]func() error, count)
	for n := range count + window {
		var err error
		if n >= window {
			err = confirms[n-window]()
			<-arrived
		}
		if n < count && err == nil {
			confirms[n], err = send()
		}
		if err != nil {
			return 0, err
		}
	}
	return float64(count) / time.Since(began).Seconds(), nil
}

func measureAMQP(b bench.Broker, count int, safe bool) (float64, error) {
	var channels [2]*amqp.Channel
	for i := range channels {
		conn, err := amqp.Dial(amqpURL(b))
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		if channels[i], err = conn.Channel(); err != nil {
			return 0, err
		}
	}
	publisher, consumer, queue := channels[0], channels[1], uniqueName()
	m := amqp.Publishing{Body: make([]byte, bodySize)}
	_, err := consumer.QueueDeclare(queue, true, true, false, false, nil)
	if safe {
		m.DeliveryMode, err = amqp.Persistent, errors.Join(err, publisher.Confirm(false), consumer.Qos(window, 0, false))
	}
	deliveries, consumeErr := consumer.Consume(queue, "", !safe, false, false, false, nil)
	if err := errors.Join(err, consumeErr); err != nil {
		return 0, err
	}
	arrived := make(chan struct{}, window)
	go func() {
		for d := range deliveries {
			if !safe || d.Ack(false) == nil {
				arrived <- struct{}{}
			}
		}
	}()
	return pace(count, arrived, func() (func() error, error) {
		confirm, err := publisher.PublishWithDeferredConfirm("", queue, false, false, m)
		return func() error {
			if safe && !confirm.Wait() {
				return errors.New("a message was refused")
			}
			return nil
		}, err
	})
}

func await(token paho.Token) error {
	token.Wait()
	return token.Error()
}

func dialPaho(b bench.Broker, id string, stored bool) (paho.Client, error) {
	c := paho.NewClient(paho.NewClientOptions().AddBroker(b.Address(client.MQTT)).
		SetUsername(b.User).SetPassword(b.Password).SetClientID(id).SetCleanSession(!stored).SetAutoReconnect(false))
	return c, await(c.Connect())
}

func measurePaho(b bench.Broker, count int, safe bool) (rate float64, err error) {
	name, qos, body := uniqueName(), byte(0), make([]byte, bodySize)
	if safe {
		qos = 1
	}
	subscriber, err := dialPaho(b, name, safe)
	if err != nil {
		return 0, err
	}
	defer subscriber.Disconnect(0)
	arrived := make(chan struct{}, window)
	if err := await(subscriber.Subscribe(name, qos, func(paho.Client, paho.Message) { arrived <- struct{}{} })); err != nil {
		return 0, err
	}
	publisher, err := dialPaho(b, name+"-publisher", false)
	if err != nil {
		return 0, err
	}
	defer publisher.Disconnect(0)
	rate, err = pace(count, arrived, func() (func() error, error) {
		token := publisher.Publish(name, qos, false, body)
		return func() error { return await(token) }, nil
	})
	ender, endErr := dialPaho(b, name, false) // which ends the stored session
	ender.Disconnect(0)
	return rate, errors.Join(err, endErr)
}

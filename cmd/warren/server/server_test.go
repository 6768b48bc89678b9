package server

import (
	"log/slog"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/warrenmq/warren/configs"
)

func TestAProgramCanRunABrokerAndStopItWithoutATrace(t *testing.T) {
	defer goleak.VerifyNone(t)
	settings := configs.Default()
	settings.DataDir, settings.VHosts = t.TempDir(), "staging,tests"
	settings.AMQP, settings.STOMP, settings.HTTP = configs.Listener{}, configs.Listener{}, configs.Listener{}
	settings.WebMQTT, settings.WebSTOMP, settings.MQTT.Off = configs.Listener{}, configs.Listener{}, true
	settings.Metrics.Off = true
	s, err := Start(settings, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	if address := s.Addr("mqtt"); address != nil {
		t.Errorf("MQTT is off, but has the address %v", address)
	}
	for vhost, exists := range map[string]bool{"staging": true, "tests": true, "other": false} {
		conn, err := amqp.Dial("amqp://guest:guest@" + s.Addr("amqp").String() + "/" + vhost)
		if (err == nil) != exists {
			t.Errorf("opening the vhost %q gave %v", vhost, err)
		}
		if err == nil {
			_ = conn.Close()
		}
	}
	if err := s.Stop(); err != nil {
		t.Error(err)
	}
}

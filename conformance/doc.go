// Package conformance holds Warren's black-box tests: real clients against the real binary.
// It imports no other Warren package.
//
// These variables change a run:
//
//	CONFORMANCE_BROKER='127.0.0.1?amqp=5672&mqtt=1883&stomp=61613&http=15672'
//		Test that broker, as guest/guest, and skip the tests that call warrenOnly.
//		All the others pass on RabbitMQ 4.2, which shows that they assert the right thing.
//		Those of MQTT alone run only if no amqp port is given, and pass on Mosquitto 2.0.
//		Their statement ids are 5.0's, or 3.1.1's where they start with MQTT311.
//	CONFORMANCE_CRASHES=200
//		Kill the broker that many times in the crash test.
//	CONFORMANCE_HANDSHAKES=5000 CONFORMANCE_FLOOD_MIB=4096
//		Set the size of the load in the test of rude clients.
//	DAMAGE_ROUNDS=40
//		Flip more bytes in the test of damaged files.
//
// CONFORMANCE_SEED repeats the crash test's random choices; each run logs its seed.
package conformance

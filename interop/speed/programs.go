package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/warrenmq/warren/bench"
)

func measurePika(b bench.Broker, count int, safe bool) (float64, error) {
	return rateFrom(regexp.MustCompile(`([\d.]+)/s`), os.Getenv("PYTHON"), "interop/speed/with_pika.py",
		amqpURL(b), uniqueName(), strconv.Itoa(count), strconv.Itoa(bodySize), strconv.FormatBool(safe))
}

func measurePerfTest(b bench.Broker, count int, safe bool) (float64, error) {
	args := []string{
		"-cp", os.Getenv("PERFTEST_CLASSPATH"), "com.rabbitmq.perf.PerfTest", "--uri", amqpURL(b), "--queue", uniqueName(),
		"--size", strconv.Itoa(bodySize), "--pmessages", strconv.Itoa(count), "--cmessages", strconv.Itoa(count),
	}
	if safe {
		args = append(args, "--flag", "persistent", "--confirm", strconv.Itoa(window), "--qos", strconv.Itoa(window))
	} else {
		args = append(args, "--autoack")
	}
	return rateFrom(regexp.MustCompile(`receiving rate avg: ([\d.]+)`), "java", args...)
}

func rateFrom(pattern *regexp.Regexp, program string, args ...string) (float64, error) {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, output)
	}
	found := pattern.FindSubmatch(output)
	if found == nil {
		return 0, fmt.Errorf("no rate in this output:\n%s", output)
	}
	return strconv.ParseFloat(string(found[1]), 64)
}

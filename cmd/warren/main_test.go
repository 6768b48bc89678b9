package main

import (
	"strings"
	"testing"
)

func TestConfigPrintsTheEffectiveSettings(t *testing.T) {
	t.Setenv("WARREN_QUEUE_MEMORY", "1024MiB")
	var stdout, stderr strings.Builder
	if status := execute([]string{"config", "--mqtt-listen", "off"}, &stdout, &stderr); status != 0 {
		t.Fatalf("status %d: %s", status, &stderr)
	}
	for _, want := range []string{"queue_memory = '1GiB'\n", "[mqtt]\nlisten = 'off'\n", "log_level = 'info'\n"} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("no %q in:\n%s", want, &stdout)
		}
	}
}

func TestAnErrorIsOneLine(t *testing.T) {
	for args, want := range map[string]string{
		"confg":                    `unknown command "confg"`,
		"config extra":             `"extra"`,
		"config --colour":          "--colour",
		"config --bind":            "--bind",
		"config --amqp-listen x":   `--amqp-listen: bad value "x"`,
		"config --config no\nfile": "no file",
	} {
		var stdout, stderr strings.Builder
		status := execute(strings.Split(args, " "), &stdout, &stderr)
		line := stderr.String()
		wantStatus := 2
		if strings.Contains(args, "--amqp-listen") || strings.Contains(args, "--config") {
			wantStatus = 1 // a bad setting, wherever it comes from
		}
		if status != wantStatus || stdout.Len() > 0 || !strings.HasPrefix(line, "warren: ") || strings.Count(line, "\n") != 1 || !strings.Contains(line, want) {
			t.Errorf("%q: status %d, output %q, error %q; want one line with %s", args, status, &stdout, line, want)
		}
	}
}

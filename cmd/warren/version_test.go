package main

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/semver"
)

func TestVersionSaysTheSameToPeopleAndScripts(t *testing.T) {
	run := func(args ...string) string {
		var stdout, stderr strings.Builder
		if status := execute(args, &stdout, &stderr); status != 0 {
			t.Fatalf("%v: status %d: %s", args, status, &stderr)
		}
		return stdout.String()
	}
	var fields map[string]string
	if err := json.Unmarshal([]byte(run("version", "--json")), &fields); err != nil {
		t.Fatal(err)
	}
	if !semver.IsValid("v"+fields["version"]) || fields["go"] != runtime.Version() || fields["platform"] != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("got %v", fields)
	}
	text := strings.Join(strings.Fields(run("version")), " ")
	for name, value := range fields {
		if !strings.Contains(text, name+" "+value) {
			t.Errorf("no %s %s in %q", name, value, text)
		}
	}
	if flag := run("--version"); !strings.Contains(flag, fields["version"]) {
		t.Errorf("--version gave %q", flag)
	}
}

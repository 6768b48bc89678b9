package build

import (
	"runtime/debug"
	"testing"
)

func TestEveryKindOfBuildHasWarrensOwnVersion(t *testing.T) {
	const hash, pseudo = "fb4bf6f0123456789abcdef0123456789abcdef0", "0.0.0-20270104190100-fb4bf6f01234"
	vcs := []debug.BuildSetting{{Key: "vcs.revision", Value: hash}}
	warren := func(version string) debug.Module { return debug.Module{Path: modulePath, Version: version} }
	inside := func(dependency debug.Module) debug.BuildInfo {
		return debug.BuildInfo{Main: debug.Module{Path: "example.com/shop", Version: "v9.9.9"}, Deps: []*debug.Module{&dependency}, Settings: vcs}
	}
	for name, c := range map[string]struct {
		recorded                 debug.BuildInfo
		stamp, version, revision string
	}{
		"nothing recorded":        {version: "0.0.0-dev"},
		"go run":                  {recorded: debug.BuildInfo{Main: warren("(devel)")}, version: "0.0.0-dev"},
		"go build in a clone":     {recorded: debug.BuildInfo{Main: warren("v" + pseudo + "+dirty"), Settings: vcs}, version: pseudo + "+dirty", revision: hash},
		"go install of a release": {recorded: debug.BuildInfo{Main: warren("v1.2.3")}, version: "1.2.3"},
		"go install of a commit":  {recorded: debug.BuildInfo{Main: warren("v" + pseudo)}, version: pseudo, revision: hash[:12]},
		"stamped":                 {recorded: debug.BuildInfo{Main: warren("v1.2.3")}, stamp: "v2.0.0-rc.1", version: "2.0.0-rc.1"},
		"in another program":      {recorded: inside(warren("v1.2.3")), version: "1.2.3"},
		"replaced by a directory": {recorded: inside(debug.Module{Path: modulePath, Version: "v1.2.3", Replace: &debug.Module{Version: "(devel)"}}), version: "0.0.0-dev"},
	} {
		if got := describe(&c.recorded, c.stamp, ""); got.Version != c.version || got.Commit != c.revision {
			t.Errorf("%s: got %q at %q, want %q at %q", name, got.Version, got.Commit, c.version, c.revision)
		}
	}
}

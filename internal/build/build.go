// Package build says which Warren this is.
package build

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/module"
)

const modulePath = "github.com/warrenmq/warren"

// The linker sets these for packaging/dist.sh and the Dockerfile.
var version, commit string

// Info describes a build.
type Info struct {
	// Version is a semantic version without a "v", since clients parse it.
	Version string `json:"version"`
	// Commit is empty if the build did not record it.
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current describes the running program's Warren, which may be a library in it.
var Current = sync.OnceValue(func() Info {
	recorded, _ := debug.ReadBuildInfo()
	return describe(cmp.Or(recorded, &debug.BuildInfo{}), version, commit)
})

// describe prefers what was stamped to what Go recorded.
func describe(recorded *debug.BuildInfo, version, commit string) Info {
	if warren := findWarren(recorded); warren != nil && strings.HasPrefix(warren.Version, "v") {
		revision, _ := module.PseudoVersionRev(warren.Version) // a release's version has none
		for _, setting := range recorded.Settings {
			if setting.Key == "vcs.revision" && warren == &recorded.Main {
				revision = setting.Value
			}
		}
		version, commit = cmp.Or(version, warren.Version), cmp.Or(commit, revision)
	}
	return Info{
		Version: strings.TrimPrefix(cmp.Or(version, "0.0.0-dev"), "v"), Commit: commit,
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

func findWarren(recorded *debug.BuildInfo) *debug.Module {
	for _, m := range slices.Concat([]*debug.Module{&recorded.Main}, recorded.Deps) {
		if m.Path == modulePath {
			return cmp.Or(m.Replace, m)
		}
	}
	return nil
}

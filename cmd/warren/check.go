package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/server"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/storage"
)

const progressPause = 2 * time.Second

func newCheckCommand() *cobra.Command {
	var salvageDir string
	cmd := newSettingsCommand("check", "Verify a stopped broker's data directory, and salvage a damaged one",
		func(cmd *cobra.Command, settings configs.Settings) error { return check(cmd, settings, salvageDir) })
	cmd.Flags().StringVar(&salvageDir, "salvage", "", "copy all that can be read into this new data `directory`")
	return cmd
}

func check(cmd *cobra.Command, settings configs.Settings, salvageDir string) error {
	if cmd.Flags().Changed("salvage") {
		if err := storage.CheckTarget(salvageDir, settings.DataDir); err != nil {
			return err
		}
	}
	found, err := storage.Inspect(settings.DataDir, progressTo(cmd.ErrOrStderr()))
	if err != nil {
		return err
	}
	defer found.Close()
	// A broker stores its first definitions before it is ready.
	if len(found.Definitions)+len(found.Problems) == 0 {
		found.Incomplete, found.Problems = true, []string{"there are no definitions: files are missing, or no broker has ever started here"}
	}
	inventory := core.NewInventory(found.Definitions, slices.Collect(maps.Keys(found.Lanes)), found.Incomplete)
	c := checkup{cmd: cmd, found: found, inventory: inventory}
	sound := c.report()
	advice := "--salvage NEWDIR copies what can be read"
	if salvageDir != "" {
		log := server.NewLogger(cmd.ErrOrStderr(), settings)
		if err := c.salvage(storage.Options{Dir: salvageDir, Log: log}); err != nil {
			return err
		}
		advice = fmt.Sprintf("what could be read is in %q", salvageDir)
	}
	if !sound {
		return fmt.Errorf("data directory %q is damaged: %s", settings.DataDir, advice)
	}
	c.say("%q is sound", settings.DataDir)
	return nil
}

func progressTo(w io.Writer) storage.Progress {
	last := time.Now()
	return func(stage string, done, total int) {
		if time.Since(last) >= progressPause {
			last = time.Now()
			_, _ = fmt.Fprintf(w, "%s: %d%%\n", stage, 100*done/total)
		}
	}
}

// checkup tells people what an inspection has found.
type checkup struct {
	cmd       *cobra.Command
	found     *storage.Inspection
	inventory *core.Inventory
}

func (c *checkup) say(format string, args ...any) {
	_, _ = fmt.Fprintf(c.cmd.OutOrStdout(), format+"\n", args...)
}

func (c *checkup) report() (sound bool) {
	for _, note := range c.found.Notes {
		c.say("harmless: %s", note)
	}
	for _, problem := range c.found.Problems {
		c.say("damage: %s", problem)
	}
	var all storage.LaneReport
	named := map[string]storage.LaneReport{}
	for lane, r := range c.found.Lanes {
		name := c.inventory.Describe(lane)
		sum := named[name]
		named[name] = storage.LaneReport{Sound: sum.Sound + r.Sound, Lost: sum.Lost + r.Lost, Files: append(sum.Files, r.Files...)}
		if c.inventory.HoldsMessages(lane) {
			all.Sound, all.Lost = all.Sound+r.Sound, all.Lost+r.Lost
		}
	}
	sound = len(c.found.Problems) == 0
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if r := named[name]; r.Lost > 0 {
			sound = false
			where := ""
			if slices.Sort(r.Files); len(r.Files) > 0 {
				where = " (" + strings.Join(slices.Compact(r.Files), ", ") + ")"
			}
			c.say("lost: %s: %d of %d messages%s", name, r.Lost, r.Lost+r.Sound, where)
		}
	}
	c.say("readable: %d definitions, %d of %d messages", len(c.found.Definitions), all.Sound, all.Sound+all.Lost)
	return sound
}

func (c *checkup) salvage(o storage.Options) error {
	copied, leftOut := 0, map[string]int{}
	route := func(p journal.Placement) journal.Lane {
		lane := c.inventory.Route(p, c.found.Has)
		if lane == 0 {
			leftOut[c.inventory.Describe(p.Lane)]++
		} else if c.inventory.HoldsMessages(p.Lane) {
			copied++
		}
		return lane
	}
	if err := c.found.Salvage(o, route, c.inventory.Finish); err != nil {
		return err
	}
	for _, change := range c.inventory.Changes {
		c.say("salvage: %s", change)
	}
	for _, name := range slices.Sorted(maps.Keys(leftOut)) {
		c.say("salvage: %s: left out %d, as delayed, retained and transient messages and keys are of no use alone", name, leftOut[name])
	}
	if len(c.found.Problems) > 0 {
		c.say("salvage: messages that were acknowledged may be delivered again")
	}
	if c.found.Incomplete {
		c.say("salvage: definitions may be missing or out of date: review users and their rights")
	}
	c.say("salvage: %d messages are in %q", copied, o.Dir)
	return nil
}

package main

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/internal/build"
)

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print this program's version, commit, Go version and platform", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		info := build.Current()
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(info)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "version   %s\ncommit    %s\ngo        %s\nplatform  %s\n",
			info.Version, cmp.Or(info.Commit, "unknown"), info.Go, info.Platform)
		return err
	}
	return cmd
}

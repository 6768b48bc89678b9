package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/configs"
)

func newConfigCommand() *cobra.Command {
	return newSettingsCommand("config", "Print the effective settings as TOML", func(cmd *cobra.Command, settings configs.Settings) error {
		text, err := settings.TOML()
		if err != nil {
			return err
		}
		_, err = cmd.OutOrStdout().Write(text)
		return err
	})
}

// newSettingsCommand returns a command that takes the broker's settings.
func newSettingsCommand(name, summary string, run func(*cobra.Command, configs.Settings) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: summary,
		Long: summary + `.

Settings come from flags, then variables, then the TOML file. --data-dir is
WARREN_DATA_DIR and data_dir; --amqp-listen is WARREN_AMQP_LISTEN and listen
under [amqp].`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := configs.Load(cmd.Flags(), os.Environ())
			if err != nil {
				return err
			}
			return run(cmd, settings)
		},
	}
	configs.AddFlags(cmd.Flags())
	return cmd
}

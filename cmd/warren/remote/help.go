package remote

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// usageTemplate is cobra's, with the connection flags after a command's own.
var usageTemplate = strings.Replace(new(cobra.Command).UsageTemplate(), ".LocalFlags.FlagUsages", "groupedFlags .LocalFlags", 1)

func init() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) }

func groupedFlags(all *pflag.FlagSet) string {
	var own, connection pflag.FlagSet
	all.VisitAll(func(f *pflag.Flag) {
		if _, shared := f.Annotations[connectionFlag]; shared {
			connection.AddFlag(f)
		} else {
			own.AddFlag(f)
		}
	})
	return own.FlagUsages() + "\nConnection flags (or WARREN_URL, WARREN_VHOST, WARREN_USER, WARREN_PASSWORD and so on):\n" + connection.FlagUsages()
}

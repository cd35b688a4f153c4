package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker, in the builds of make dist.
var version string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Println("asof", describeBuild())
		},
	}
}

func describeBuild() string {
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(version, moduleVersion(), "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// moduleVersion returns what Go has derived from the tag or the commit that was built, if anything.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

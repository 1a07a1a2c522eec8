package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release also names the tarball of `make dist`.
const release = "0.1.0"

func init() {
	root.Version = fmt.Sprintf("%s (%s%s, %s/%s)", release, commit(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate("proflib {{.Version}}\n")
}

// commit is empty for a build from sources with no git history.
func commit() string {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	switch revision := settings["vcs.revision"]; {
	case revision == "":
		return ""
	case settings["vcs.modified"] == "true":
		return fmt.Sprintf("commit %.12s with changes, ", revision)
	default:
		return fmt.Sprintf("commit %.12s, ", revision)
	}
}

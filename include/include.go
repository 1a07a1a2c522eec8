// Package include holds proflib's C headers and Fortran module. It has no Go API.
//
// The go command does not notice changes to a header outside a package's own folder, so each cgo package that
// includes one of these imports this package, which embeds them.
package include

import "embed"

//go:embed *.h
var headers embed.FS

var _ = headers

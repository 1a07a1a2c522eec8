// Package capture is the C code that takes events from an OpenACC runtime: it decodes each vendor's
// structures, adds time, call stack and device times, and encodes records.
//
// The same files are compiled into the recorder, which writes the records to a file, and into Go tools, where
// they pass through a ring to a Sink.
package capture

// #cgo CFLAGS: -I${SRCDIR}/../../include
// #include "event.h"
import "C"

import _ "github.com/proflib/proflib/include" // rebuilds this package when a header changes

package optimize

import (
	"fmt"
	"slices"
	"strings"
)

// Variable is the name of the setting.
const Variable = "PROFLIB_OPTIMIZE"

// Level is how far results may differ from the original's.
type Level uint8

const (
	// Exact gives the same bits, but for the order of a reduction.
	Exact Level = iota
	// Fast also uses our own maths functions.
	Fast
	// Off leaves the code and the geometry as they are.
	Off
)

var levels = []string{Exact: "exact", Fast: "fast", Off: "off"}

func (l Level) String() string { return levels[l] }

// Options has the default as its zero.
type Options struct {
	Level Level
	// Without has the names of passes to leave out.
	Without []string
	// FullBlocks has every unrolled kernel fit the largest block, for an image whose original cannot run in its place.
	FullBlocks bool
}

// ParseOptions reads such as "fast" or "exact,-unroll". With an error, it gives what it could read.
func ParseOptions(text string) (o Options, err error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(text), ",", " ")) {
		if level := slices.Index(levels, word); level >= 0 {
			o.Level = Level(level)
		} else if name, ok := strings.CutPrefix(word, "-"); ok && slices.Contains(Passes(), name) {
			o.Without = append(o.Without, name)
		} else {
			err = fmt.Errorf("%q in %s: use exact, fast or off, and to leave a pass out, one of -%s", word, Variable, strings.Join(Passes(), ", -"))
		}
	}
	return o, err
}

func (o Options) allows(pass string) bool {
	return !slices.Contains(o.Without, pass) && (pass != mathsPass || o.Level == Fast)
}

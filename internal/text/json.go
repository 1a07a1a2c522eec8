package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// NewJSONEncoder returns an encoder whose output is readable, and cannot steer a terminal.
func NewJSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(escaper{w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// escaper escapes the control characters that JSON allows in a string. Each write is a whole value.
type escaper struct{ w io.Writer }

func steers(r rune) bool {
	return r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

func (e escaper) Write(value []byte) (int, error) {
	var escaped []byte
	rest := value
	for at := bytes.IndexFunc(rest, steers); at >= 0; at = bytes.IndexFunc(rest, steers) {
		r, size := utf8.DecodeRune(rest[at:])
		escaped, rest = fmt.Appendf(escaped, `%s\u%04x`, rest[:at], r), rest[at+size:]
	}
	if escaped != nil {
		rest = append(escaped, rest...)
	}
	if _, err := e.w.Write(rest); err != nil {
		return 0, err
	}
	return len(value), nil
}

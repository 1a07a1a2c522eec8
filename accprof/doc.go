// Package accprof is the OpenACC profiling interface (chapter 5 of OpenACC 3.3) in Go: the events that an
// offload runtime fires, and the [Dispatcher] that hands them to tools.
//
// A tool registers a [Callback] for the events it wants. Callbacks run on the thread that met the event, so
// several may run at once, and the [Event] they get is valid only until they return.
//
// Package tool turns such a tool into an ACC_PROFLIB library. Package activity pairs events into spans.
package accprof

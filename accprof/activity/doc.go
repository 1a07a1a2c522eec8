// Package activity turns events into spans: paired, placed in the source, and with their device times.
//
// A tool that wants spans implements [Sink]. The same Sink runs inside a program (package tool) and over a
// recording (package recording). [Totals] sums spans by directive.
package activity

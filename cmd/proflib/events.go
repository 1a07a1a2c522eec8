package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/recording"
	"github.com/proflib/proflib/internal/text"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "events [flags] DIR",
		Short:   "Print a recording's raw events, one JSON object a line",
		Example: `  proflib events profile | jq 'select(.event == "enqueue_upload_start") | .bytes'`,
		Args:    oneRecording,
		RunE:    printEvents,
	})
}

type eventLine struct {
	Event        string        `json:"event"`
	TimeNS       int64         `json:"time_ns"`
	PID          int           `json:"pid"`
	Thread       int           `json:"thread"`
	Host         string        `json:"host"`
	Rank         *int          `json:"rank,omitempty"`
	Construct    string        `json:"construct"`
	Implicit     bool          `json:"implicit"`
	DeviceType   string        `json:"device_type"`
	DeviceNumber int           `json:"device_number"`
	Async        accprof.Async `json:"async"`
	Queue        accprof.Async `json:"queue"`
	File         string        `json:"file,omitempty"`
	Line         int           `json:"line,omitempty"`
	Function     string        `json:"function,omitempty"`
	Variable     string        `json:"variable,omitempty"`
	Bytes        *uint64       `json:"bytes,omitempty"`
	HostPtr      string        `json:"host_ptr,omitempty"`
	DevicePtr    string        `json:"device_ptr,omitempty"`
	Kernel       string        `json:"kernel,omitempty"`
	Gangs        uint64        `json:"gangs,omitempty"`
	Workers      uint64        `json:"workers,omitempty"`
	VectorLength uint64        `json:"vector_length,omitempty"`
	Error        string        `json:"error,omitempty"`
	Message      string        `json:"message,omitempty"`
}

func newEventLine(e *recording.Event) eventLine {
	line := eventLine{
		Event: e.Type.String(), TimeNS: e.Time, PID: e.Process.PID, Thread: e.Thread, Host: e.Process.Host,
		Construct: e.Construct.String(), Implicit: e.Implicit, DeviceType: e.Device.Type.String(), DeviceNumber: e.Device.Number,
		Async: e.Async, Queue: e.AsyncQueue, File: e.Source.File, Line: e.Source.Line, Function: e.Source.Function,
		Variable: e.Data.Variable, HostPtr: pointer(e.Data.HostPtr), DevicePtr: pointer(e.Data.DevicePtr),
		Kernel: e.Launch.Kernel, Gangs: e.Launch.Gangs, Workers: e.Launch.Workers, VectorLength: e.Launch.VectorLength,
	}
	if e.Process.Rank >= 0 {
		line.Rank = &e.Process.Rank
	}
	if line.Line == 0 && e.Stack != nil && len(e.Stack.Frames) > 0 {
		frame := e.Stack.Frames[0]
		line.File, line.Line, line.Function = frame.File, frame.Line, frame.Function
	}
	if e.Type.HasData() {
		line.Bytes = &e.Data.Bytes
	}
	if e.Type == accprof.Error {
		line.Error, line.Message = e.Failure.Code.String(), e.Failure.Message
	}
	return line
}

// pointer is text because JSON's readers round large numbers.
func pointer(address uintptr) string {
	if address == 0 {
		return ""
	}
	return fmt.Sprintf("%#x", address)
}

func printEvents(command *cobra.Command, args []string) error {
	recorded, err := recording.Open(args[0])
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	encoder := text.NewJSONEncoder(out)
	processes, err := recorded.Events(command.Context(), func(e *recording.Event) error { return encoder.Encode(newEventLine(e)) })
	if err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	warnOfGaps(processes)
	return nil
}

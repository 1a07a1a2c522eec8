package runtime_test

import (
	"errors"
	"testing"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

func TestAClashNamesBothRangesAndLines(t *testing.T) {
	r, a := recordingRig(t), filled(2*long, 1)
	r.lines.variables = map[uintptr]string{address(a): "grid"}
	must(t, r.EnterData(enter, only(runtime.CopyIn, a[:long])))
	r.take()
	err := r.compute(parallel, idle, clause(runtime.Copy, a[1:]))
	fails(t, err, runtime.ErrPartlyPresent, "prog.c:10: "+span(a[1:]), "grid "+span(a[:long]), "mapped at prog.c:30", "emulated:0")
	if errors.Is(err, runtime.ErrNotPresent) {
		t.Error("the error matches another kind")
	}
	events := r.take()
	same(t, "events", len(events), 5)
	same(t, "error event", events[3], accprof.Event{
		Type: accprof.Error, Construct: accprof.ConstructParallel, Implicit: true, Version: 202211, Device: first, Async: accprof.AsyncSync,
		AsyncQueue: accprof.AsyncSync, Source: sourceAt(10), API: spyAPI, Failure: accprof.Failure{Code: accprof.ErrorPartlyPresent, Message: err.Error()},
	})
}

func TestAFailureChangesNothing(t *testing.T) {
	refusal := errors.New("refused")
	for name, c := range map[string]struct {
		last        runtime.Clause
		uploadError error
		want        error
	}{
		"absent":        {last: clause(runtime.Present, filled(long, 1)), want: runtime.ErrNotPresent},
		"out of memory": {last: clause(runtime.Create, filled(deviceMemory/8, 1)), want: runtime.ErrOutOfMemory},
		"misplaced":     {last: clause(runtime.Delete, filled(long, 1)), want: runtime.ErrInvalidArgument},
		"copy":          {uploadError: refusal, want: refusal},
	} {
		t.Run(name, func(t *testing.T) {
			r, old, fresh, scalar := newRig(t), filled(long, 1), filled(long, 2), filled(1, 3)
			must(t, r.EnterData(enter, only(runtime.CopyIn, old)))
			r.spy.uploadError = c.uploadError
			clauses := list(clause(runtime.Copy, old), clause(runtime.Copy, fresh), clause(runtime.Copy, scalar), c.last)
			fails(t, r.compute(parallel, increment(long), clauses...), c.want)
			fails(t, r.BeginData(data, clauses), c.want)
			fails(t, r.EnterData(enter, clauses), c.want)
			fails(t, r.EndData(), runtime.ErrInvalidArgument, "no data region")

			must(t, r.ExitData(exit, only(runtime.CopyOut, old)))
			same(t, "present", []bool{r.present(t, old), r.present(t, fresh), r.present(t, scalar)}, []bool{false, false, false})
			same(t, "values", []int64{old[0], fresh[0], scalar[0]}, []int64{1, 2, 3})
			same(t, "memory in use", r.used(t), 0)
		})
	}
}

func TestOutOfMemoryNamesTheLargestHolders(t *testing.T) {
	r := newRig(t)
	for line, length := range map[int]int{11: 1000, 12: 4000, 13: 500} {
		for range 2 {
			must(t, r.EnterData(at(line, accprof.ConstructEnterData), only(runtime.Create, filled(length, 0))))
		}
	}
	_, err := r.Malloc(at(14, accprof.ConstructRuntimeAPI), 20000)
	must(t, err)
	big := clause(runtime.Create, filled(deviceMemory/8, 0))
	big.Name = "big"
	fails(t, r.BeginData(data, list(big)), runtime.ErrOutOfMemory, "prog.c:20: emulated:0 has no room for big", "(1048576 bytes)",
		"holds 108000 bytes there, the most from prog.c:12 (64000), prog.c:14 (20000), prog.c:11 (16000)")
	for _, bytes := range []uintptr{deviceMemory, 1 << 63} {
		_, err = r.Malloc(call, bytes)
		fails(t, err, runtime.ErrOutOfMemory, "prog.c:12")
	}
}

func TestBadArguments(t *testing.T) {
	r, a := recordingRig(t), filled(long, 1)
	negative := clause(runtime.Copy, a)
	negative.Bytes = ^uintptr(7)
	dangling := filled(1, int64(address(a)))
	for _, c := range []struct {
		err  error
		code accprof.ErrorCode
		part string
	}{
		{r.compute(parallel, idle, negative), accprof.ErrorInvalidDataSection, "length of -8 bytes"},
		{r.compute(async(parallel, -7), idle), accprof.ErrorInvalidAsync, "-7"},
		{r.Wait(waitFor(-7)), accprof.ErrorInvalidAsync, "-7"},
		{r.CopyToDevice(call, 0, bytesOf(a)), accprof.ErrorInvalidNullPointer, "128 bytes"},
		{r.CopyToDevice(call, 0x1000, bytesOf(a)), accprof.ErrorInvalidArgument, "not within one allocation"},
		{r.compute(parallel, idle, word(runtime.Pointer, dangling)), accprof.ErrorNotPresent, "map that data first"},
		{r.compute(parallel, &runtime.Kernel{Name: "gpuOnly"}), accprof.ErrorExecution, "gpuOnly has no version"},
		{r.SetDevice(call, accprof.Device{Number: 2}), accprof.ErrorDeviceUnavailable, "0 to 1"},
		{r.SetDeviceType(call, accprof.DeviceRadeon), accprof.ErrorDeviceTypeUnavailable, "no radeon device"},
	} {
		fails(t, c.err, &runtime.Error{Code: c.code}, "prog.c:", c.part)
	}
	count := 0
	for _, e := range r.take() {
		if e.Type == accprof.Error {
			count++
		}
	}
	same(t, "error events", count, 9)
}

func TestACallbackCannotChangeWhatIsBeingMoved(t *testing.T) {
	r, a := newRig(t), filled(long, 1)
	var err error
	r.on(func(*accprof.Event) { err = r.ExitData(exit, only(runtime.Delete, a)) }, accprof.Create)
	must(t, r.EnterData(enter, only(runtime.CopyIn, a)))
	fails(t, err, &runtime.Error{Code: accprof.ErrorOther}, "prog.c:40: ", "being moved by the directive at prog.c:30")
	same(t, "on the device", r.onDevice(t, a), a)
}

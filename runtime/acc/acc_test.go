package acc_test

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime/acc"
)

func newThread(t testing.TB, deviceType accprof.DeviceType) *acc.Thread {
	rt := acc.Open()
	thread := rt.NewThread()
	t.Cleanup(func() { must(t, thread.Close(), rt.Close()) })
	must(t, thread.SetDevice(accprof.Device{Type: deviceType}))
	return thread
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func equal[E comparable](t *testing.T, got []E, want ...E) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func fails(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %v with %q", err, kind, part)
	}
}

func thisLine() int {
	_, _, line, _ := goruntime.Caller(1)
	return line
}

var idle = &acc.Kernel{Name: "idle", Go: func(acc.Args) {}}

func TestArguments(t *testing.T) {
	type particle struct {
		position [3]float32
		charge   int8
	}
	kernel := &acc.Kernel{Go: func(args acc.Args) {
		particles := acc.SliceAt[particle](args, 1)
		particles[len(particles)-1] = particle{[3]float32{acc.ValueAt[float32](args, 0)}, acc.ValueAt[int8](args, 2)}
		equal(t, []int{len(acc.SliceAt[int](args, 3)), len(acc.SliceAt[struct{}](args, 4)), acc.ValueAt[int](args, 5)}, 0, 7, 0)
	}}
	for _, deviceType := range []accprof.DeviceType{accprof.DeviceHost, accprof.DeviceEmulated} {
		thread := newThread(t, deviceType)
		var onStack [20]particle
		must(t, thread.Parallel(kernel, acc.Value[float32](1.5), acc.Gangs(4), acc.Copy(onStack[:]), acc.Clause{}, acc.Value[int8](-3),
			acc.Async(acc.DefaultQueue), acc.Copy([]int(nil)), acc.Copy(make([]struct{}, 7)), acc.Value(0)), thread.Wait())
		equal(t, onStack[18:], particle{}, particle{[3]float32{1.5}, -3})
	}
}

func TestAKernelThatMisreadsItsArgumentsFails(t *testing.T) {
	thread := newThread(t, accprof.DeviceEmulated)
	fails(t, thread.Parallel(scale, acc.Copy([]float32{1}), acc.Value(2.0)), acc.ErrExecution, "argument 0 of the kernel is not of type []float64")
	fails(t, thread.Parallel(scale, acc.Copy([]float64{1}), acc.Value(2)), acc.ErrExecution, "argument 1 of the kernel is not of type float64")
	must(t, thread.Parallel(scale, acc.Copy([]float64{1}), acc.Async(0)))
	fails(t, thread.Wait(0), acc.ErrExecution, "asks for argument 1, and was given 1")
}

func TestBadClauses(t *testing.T) {
	thread, x := newThread(t, accprof.DeviceHost), []float64{1}
	for _, c := range []acc.Clause{
		acc.CopyIn([]*int{nil}), acc.CopyIn([]string{}), acc.CopyIn([][]int{}), acc.CopyIn([]error{}), acc.CopyIn([]unsafe.Pointer{}),
		acc.CopyIn([]struct{ inner [2]struct{ m map[int]int } }{}),
	} {
		fails(t, thread.EnterData(c), acc.ErrInvalidArgument, "its elements hold pointers")
	}
	fails(t, thread.EnterData(acc.Copy(x)), acc.ErrInvalidArgument, "EnterData cannot take the clause Copy")
	fails(t, thread.BeginData(acc.Async(1)), acc.ErrInvalidArgument, "BeginData cannot take the clause Async")
	fails(t, thread.Parallel(idle, acc.Workers(-1)), acc.ErrInvalidArgument, "Workers(-1)")
	fails(t, thread.Parallel(idle, acc.Async(-2)), acc.ErrInvalidAsync, "no queue -2")
	fails(t, thread.Wait(-2), acc.ErrInvalidAsync, "no queue -2")
	fails(t, thread.SetDefaultQueue(-3), acc.ErrInvalidAsync, "no queue -3")
	fails(t, thread.Parallel(&acc.Kernel{Name: "gpu", PTX: "..."}), acc.ErrExecution, "kernel gpu has no version")
	_, err := thread.Limits(accprof.Device{Type: accprof.DeviceEmulated})
	fails(t, err, acc.ErrInvalidArgument, "emulated:0 has no launch limits")
	_, err = thread.Limits(accprof.Device{Type: accprof.DeviceCurrent})
	fails(t, err, acc.ErrInvalidArgument, "host:0 has no launch limits")
}

func TestDataDirectives(t *testing.T) {
	thread, x := newThread(t, accprof.DeviceEmulated), []float64{1, 2, 3}
	present := func() bool {
		present, err := acc.IsPresent(thread, x)
		must(t, err)
		return present
	}
	must(t, thread.Update(acc.ToHost(x), acc.IfPresent()), thread.EnterData(acc.CopyIn(x), acc.If(false)))
	fails(t, thread.Update(acc.ToHost(x)), acc.ErrNotPresent, "24 bytes")
	must(t, thread.EnterData(acc.Create(x), acc.If(true)), thread.EnterData(acc.Create(x)), thread.EnterData(acc.Create(x)))
	must(t, thread.Update(acc.ToDevice(x)), thread.Parallel(scale, acc.Present(x), acc.Value(10.0)), thread.Update(acc.ToHost(x[1:2])))
	must(t, thread.Parallel(scale, acc.Present(x), acc.Value(-1.0), acc.If(false)), thread.ExitData(acc.Delete(x)))
	equal(t, x, -1, -20, -3)
	wasPresent := present()
	must(t, thread.ExitData(acc.Finalize(), acc.CopyOut(x)))
	equal(t, x, 10, 20, 30)
	equal(t, []bool{wasPresent, present()}, true, false)

	must(t, thread.EnterData(acc.CopyIn(x)), thread.Shutdown(), thread.Init())
	equal(t, []bool{present()}, false)
}

func TestDevices(t *testing.T) {
	t.Setenv("PROFLIB_EMULATED_DEVICES", "3")
	thread := newThread(t, accprof.DeviceEmulated)
	must(t, thread.SetDevice(accprof.Device{Number: thread.NumDevices(accprof.DeviceCurrent) - 1}))
	fails(t, thread.SetDevice(accprof.Device{Number: 3}), acc.ErrDeviceUnavailable, "emulated:3")
	device, err := thread.Device()
	must(t, err)
	equal(t, []string{device.String()}, "emulated:2")
}

func TestQueues(t *testing.T) {
	thread, gate := newThread(t, accprof.DeviceEmulated), make(chan struct{})
	done := func(queues ...int) bool {
		done, err := thread.Done(queues...)
		must(t, err)
		return done
	}
	must(t, thread.SetDefaultQueue(1), thread.Parallel(&acc.Kernel{Go: func(acc.Args) { <-gate }}, acc.Async(acc.DefaultQueue)))
	must(t, thread.SetDefaultQueue(acc.DefaultQueue), thread.Parallel(idle, acc.After(1), acc.Async(2)))
	equal(t, []bool{done(1), done(2), done(3), done(acc.DefaultQueue), done()}, false, false, true, true, false)
	close(gate)
	must(t, thread.Wait(2))
	equal(t, []bool{done()}, true)
}

func TestEventsAndErrorsHaveGoLines(t *testing.T) {
	start := thisLine() - 1
	thread, x := newThread(t, accprof.DeviceEmulated), make([]float64, 100)
	var events []accprof.Event
	for _, event := range []accprof.EventType{accprof.Create, accprof.EnqueueLaunchStart, accprof.Error} {
		thread.Registry().Register(event, accprof.NewCallback(func(e *accprof.Event) { events = append(events, *e) }))
	}
	line := thisLine() + 1
	must(t, thread.EnterData(acc.CopyIn(x[:50]).Named("half")))
	must(t, thread.Parallel(idle, acc.Gangs(8), acc.Workers(4), acc.VectorLength(32)))
	err := thread.Parallel(idle, acc.Copy(x).Named("whole"))

	fails(t, err, acc.ErrPartlyPresent, fmt.Sprintf("acc_test.go:%d: whole [", line+2))
	fails(t, err, acc.ErrPartlyPresent, fmt.Sprintf("mapped at acc_test.go:%d", line))
	if len(events) != 3 {
		t.Fatalf("events: %+v", events)
	}
	for i, e := range events {
		if s := e.Source; !strings.HasSuffix(s.File, "/acc_test.go") || !strings.HasSuffix(s.Function, "."+t.Name()) || s.Line != line+i || s.FunctionLine != start {
			t.Errorf("%v at %+v", e.Type, s)
		}
	}
	launch := events[1].Launch
	equal(t, []string{events[0].Data.Variable, launch.Kernel, events[2].Failure.Message}, "half", "idle", err.Error())
	equal(t, []uint64{launch.Gangs, launch.Workers, launch.VectorLength}, 8, 4, 32)
}

func TestTheLastCloseEndsTheRuntime(t *testing.T) {
	first, second := acc.Open(), acc.Open()
	thread, x, shutdowns := first.NewThread(), []float64{1}, 0
	second.NewThread().Registry().Register(accprof.RuntimeShutdown, accprof.NewCallback(func(*accprof.Event) { shutdowns++ }))
	device := accprof.Device{Type: accprof.DeviceEmulated}
	must(t, thread.SetDevice(device), thread.EnterData(acc.Create(make([]byte, 1000))), thread.Parallel(scale, acc.Copy(x), acc.Value(2.0), acc.Async(1)))
	must(t, first.Close(), first.Close())
	equal(t, []int{shutdowns}, 0)
	must(t, second.Close())
	equal(t, []int{shutdowns}, 1)
	equal(t, x, 2)

	properties, err := thread.Properties(device)
	free, freeErr := thread.FreeMemory(device)
	must(t, err, freeErr)
	equal(t, []uint64{free}, properties.Memory)
}

func launcher(t testing.TB) func() {
	thread, x := newThread(t, accprof.DeviceHost), []float64{1}
	return func() {
		if err := thread.Parallel(scale, acc.Present(x).Named("x"), acc.Value(1.0), acc.After(1), acc.Async(2)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestALaunchAllocatesNothing(t *testing.T) {
	equal(t, []float64{testing.AllocsPerRun(100, launcher(t))}, 0)
}

func BenchmarkLaunchOnHost(b *testing.B) {
	launch := launcher(b)
	b.ReportAllocs()
	for b.Loop() {
		launch()
	}
}

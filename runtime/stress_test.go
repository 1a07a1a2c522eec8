package runtime_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

const threadCount, rounds = 16, 200

// onThreads runs rounds of work on each of many threads, which change between the two devices.
func (r *rig) onThreads(t *testing.T, work func(thread *runtime.Thread, id, round int) error) {
	var running sync.WaitGroup
	for id := range threadCount {
		running.Go(func() {
			thread := r.runtime.NewThread()
			var err error
			for round := 0; round < rounds && err == nil; round++ {
				err = errors.Join(thread.SetDevice(call, accprof.Device{Number: (id + round/3) % 2}), work(thread, id, round))
			}
			if err := errors.Join(err, thread.Close()); err != nil {
				t.Errorf("thread %d: %v", id, err)
			}
		})
	}
	running.Wait()
}

func TestSixteenThreadsOnTwoDevices(t *testing.T) {
	r := newRig(t)
	var counts [accprof.Error + 1]atomic.Int64
	r.on(func(e *accprof.Event) { counts[e.Type].Add(1) }, accprof.EventTypes()...)
	var reports atomic.Int64
	r.runtime.SubscribeWork(accprof.DeviceEmulated, func(work accprof.Work) {
		if work.Kind == accprof.WorkKernel {
			reports.Add(1)
		}
	})

	// All threads map these three at once, and each has an array of its own.
	scalar, table := filled(1, 2), filled(long, 3)
	pointer := filled(long, int64(address(table)))
	var own [threadCount][]int64
	for id := range own {
		own[id] = filled(1+id%2*long, 0)
	}
	r.onThreads(t, func(thread *runtime.Thread, id, round int) error {
		mine, queue := own[id], accprof.Async(id%3)
		add := kernel(func(slots []uintptr) {
			view(slots[0], 1)[0] += view(slots[1], 1)[0] * view(uintptr(view(slots[2], 1)[0]), long)[long-1]
		})
		clauses := list(clause(runtime.Copy, mine), clause(runtime.CopyIn, scalar), clause(runtime.CopyIn, pointer),
			clause(runtime.CopyIn, table), word(runtime.Attach, pointer))
		if round%2 == 0 {
			return thread.Compute(parallel, add, runtime.Dims{}, clauses)
		}
		r.runtime.FlushWork()
		return errors.Join(
			thread.BeginData(data, clauses[1:]),
			thread.EnterData(async(enter, queue), only(runtime.CopyIn, mine)),
			thread.Compute(async(parallel, queue+1, queue), add, runtime.Dims{}, clauses),
			thread.ExitData(async(exit, queue+1), only(runtime.CopyOut, mine)),
			thread.Wait(waitFor(queue+1)),
			thread.EndData())
	})

	for id := range own {
		same(t, fmt.Sprint("sum of thread ", id), own[id][0], 2*3*rounds)
	}
	for _, device := range []accprof.Device{first, second} {
		must(t, r.SetDevice(call, device))
		same(t, "memory in use", r.used(t), 0)
	}
	same(t, "sessions", r.spy.sessions.Load(), 0)
	same(t, "device starts", counts[accprof.DeviceInitStart].Load(), 2)
	same(t, "launches and their reports", []int64{counts[accprof.EnqueueLaunchStart].Load(), reports.Load()}, []int64{threadCount * rounds, threadCount * rounds})
	for _, event := range accprof.EventTypes() {
		if event.IsStart() || event == accprof.Create || event == accprof.Alloc {
			same(t, "events that close "+event.String(), counts[event+1].Load(), counts[event].Load())
		}
	}
}

func TestShutdownAmidOtherThreads(t *testing.T) {
	r := newRig(t)
	r.onThreads(t, func(thread *runtime.Thread, id, round int) error {
		if (id+round)%20 == 0 {
			return thread.Shutdown(call, accprof.DeviceEmulated)
		}
		a := filled(long, 1)
		err := errors.Join(thread.Compute(async(parallel, 1), increment(long), runtime.Dims{}, only(runtime.Copy, a)), thread.Wait(waitFor(1)))
		if err == nil && a[0] != 2 {
			return fmt.Errorf("round %d gave %d", round, a[0])
		}
		return err
	})
	same(t, "sessions", r.spy.sessions.Load(), 0)
}

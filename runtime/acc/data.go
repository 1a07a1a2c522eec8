package acc

import (
	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

// BeginData starts a data region, which keeps its data on the current device until [Thread.EndData]. It takes
// Create, CopyIn, CopyOut, Copy, Present, After and If. After an error there is no region to end.
func (t *Thread) BeginData(clauses ...Clause) error {
	site := t.enter()
	defer t.leave()
	return t.do(site, accprof.ConstructData, clauses, func(d *directive) error { return t.thread.BeginData(d.Directive, d.clauses) })
}

// EndData ends the thread's innermost data region.
func (t *Thread) EndData() error {
	t.enter()
	defer t.leave()
	return t.thread.EndData()
}

// EnterData keeps data on the current device until an [Thread.ExitData] on any thread. It takes Create, CopyIn,
// Async, After and If.
func (t *Thread) EnterData(clauses ...Clause) error {
	site := t.enter()
	defer t.leave()
	return t.do(site, accprof.ConstructEnterData, clauses, func(d *directive) error { return t.thread.EnterData(d.Directive, d.clauses) })
}

// ExitData undoes one [Thread.EnterData], and passes over absent data. It takes CopyOut, Delete, Finalize, Async,
// After and If.
func (t *Thread) ExitData(clauses ...Clause) error {
	site := t.enter()
	defer t.leave()
	return t.do(site, accprof.ConstructExitData, clauses, func(d *directive) error { return t.thread.ExitData(d.Directive, d.clauses) })
}

// Update copies data that is present. It takes ToDevice, ToHost, IfPresent, Async, After and If.
func (t *Thread) Update(clauses ...Clause) error {
	site := t.enter()
	defer t.leave()
	return t.do(site, accprof.ConstructUpdate, clauses, func(d *directive) error { return t.thread.Update(d.Directive, d.clauses) })
}

// IsPresent reports whether all of s is on the thread's current device. On the host it always is.
func IsPresent[E any](t *Thread, s []E) (bool, error) {
	site := t.enter()
	defer t.leave()
	c := Present(s)
	if c.data == nil {
		return true, nil
	}
	return t.thread.IsPresent(runtime.Call(site), uintptr(c.data), c.bytes())
}

// Wait blocks until the current device has done the work now on those queues; with none, on all. The failure of
// an asynchronous kernel shows here.
func (t *Thread) Wait(queues ...int) error {
	site := t.enter()
	defer t.leave()
	return t.onQueues(site, accprof.ConstructWait, queues, t.thread.Wait)
}

// Done is [Thread.Wait] without the blocking.
func (t *Thread) Done(queues ...int) (done bool, err error) {
	site := t.enter()
	defer t.leave()
	err = t.onQueues(site, accprof.ConstructRuntimeAPI, queues, func(d runtime.Directive) (err error) {
		done, err = t.thread.Test(d)
		return err
	})
	return done, err
}

// SetDefaultQueue chooses the queue that [DefaultQueue] stands for on this thread. DefaultQueue itself restores the
// first one.
func (t *Thread) SetDefaultQueue(queue int) error {
	d := runtime.Call(t.enter())
	defer t.leave()
	var err error
	if d.Async, err = queueOf(queue); err != nil {
		return t.thread.Fail(d, err)
	}
	if queue == DefaultQueue {
		d.Async = accprof.AsyncDefault
	}
	return t.thread.SetDefaultAsync(d)
}

func (t *Thread) onQueues(site runtime.Site, construct accprof.Construct, queues []int, run func(runtime.Directive) error) error {
	return t.do(site, construct, nil, func(d *directive) error {
		if err := d.await(queues...); err != nil {
			return t.thread.Fail(d.Directive, err)
		}
		d.WaitAll = len(queues) == 0
		return run(d.Directive)
	})
}

package accprof

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"
)

// Callback is a function with an identity: Go cannot compare functions, and unregistering has to.
type Callback struct{ call func(*Event) }

// NewCallback wraps call. One Callback may be registered for many events.
func NewCallback(call func(*Event)) *Callback { return &Callback{call} }

// Registry is what a tool is given: the specification's register, unregister and lookup, with each use of
// acc_register_t as a method of its own. Every method may be called from any thread, and inside a callback.
type Registry interface {
	// Register puts cb at the end of the event's list. Registering it n times makes it fire once, and takes
	// n calls of Unregister to undo.
	Register(EventType, *Callback)
	Unregister(EventType, *Callback)
	// ToggleCallback turns one registered callback off or on; it keeps its place in the list.
	ToggleCallback(t EventType, cb *Callback, on bool)
	// ToggleEvent turns all of this registry's callbacks for one event off or on.
	ToggleEvent(t EventType, on bool)
	// ToggleAll turns every event off or on, for all tools.
	ToggleAll(on bool)
	// ToggleThread turns every event off or on for the calling thread, for all tools.
	ToggleThread(on bool)
	// Lookup returns the address of the runtime's C function of that name, or 0.
	Lookup(name string) uintptr
}

// Dispatcher keeps the callback lists and fires events at them. A runtime owns one. The zero value is ready,
// with every toggle on.
//
// The per-thread toggle is in [Thread].
type Dispatcher struct {
	// wanted has a bit for each event slot that would reach a callback.
	wanted atomic.Uint32
	lists  [slotCount]atomic.Pointer[[]*registration]

	mu        sync.Mutex // orders changes; never held during a callback
	allOff    bool
	eventOff  [slotCount]bool
	serial    uint64
	functions map[string]uintptr
}

type registration struct {
	callback *Callback
	serial   uint64 // rises along a list, so a walk can find its place in a changed one
	count    int
	on       atomic.Bool
}

// Wants reports whether firing t would reach a callback, so that a runtime can skip building the event.
func (d *Dispatcher) Wants(t EventType) bool { return d.wanted.Load()&(1<<t.slot()) != 0 }

// WantsAny reports whether any event would reach a callback.
func (d *Dispatcher) WantsAny() bool { return d.wanted.Load() != 0 }

// Fire calls the callbacks of e.Type: in registration order, or in reverse for an end event. It takes no lock
// and allocates nothing. It clears e.ToolInfo unless e is an end event, so a runtime gives a tool its value
// back by reusing the start's Event, or by copying the field.
func (d *Dispatcher) Fire(e *Event) {
	if d.wanted.Load() != 0 {
		d.walk(e, nil)
	}
}

func (d *Dispatcher) walk(e *Event, threadOff *atomic.Bool) {
	slot := e.Type.slot()
	current := &d.lists[slot]
	seen := current.Load()
	going := func() bool { return d.wanted.Load()>>slot&1 != 0 && (threadOff == nil || !threadOff.Load()) }
	if e.Type.IsEnd() {
		// What is added during an end event lies behind the walk, so one snapshot is enough.
		if seen != nil {
			for i := len(*seen) - 1; i >= 0 && going(); i-- {
				(*seen)[i].call(e)
			}
		}
		return
	}
	e.ToolInfo = 0
	for i := 0; seen != nil && i < len(*seen) && going(); i++ {
		r := (*seen)[i]
		r.call(e)
		// A callback added during a forward walk runs for that same event.
		if latest := current.Load(); latest != seen {
			seen, i = latest, lastUpTo(*latest, r.serial)
		}
	}
}

func (r *registration) call(e *Event) {
	if r.on.Load() {
		r.callback.call(e)
	}
}

// lastUpTo finds a walk's place in a changed list; -1 is before the first.
func lastUpTo(list []*registration, serial uint64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].serial > serial }) - 1
}

func (d *Dispatcher) list(t EventType) []*registration {
	if list := d.lists[t.slot()].Load(); list != nil {
		return *list
	}
	return nil
}

func (d *Dispatcher) find(t EventType, cb *Callback) *registration {
	for _, r := range d.list(t) {
		if r.callback == cb {
			return r
		}
	}
	return nil
}

// change runs edit under the lock, then works out which events are wanted.
func (d *Dispatcher) change(edit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
	var wanted uint32
	for slot := 1; slot < slotCount && !d.allOff; slot++ {
		list := d.lists[slot].Load()
		if list != nil && !d.eventOff[slot] && slices.ContainsFunc(*list, func(r *registration) bool { return r.on.Load() }) {
			wanted |= 1 << slot
		}
	}
	d.wanted.Store(wanted)
}

// Register is [Registry.Register]. It ignores a nil callback and a number that is no event.
func (d *Dispatcher) Register(t EventType, cb *Callback) {
	if cb == nil || t.slot() == 0 {
		return
	}
	d.change(func() {
		if r := d.find(t, cb); r != nil {
			r.count++
			return
		}
		d.serial++
		r := &registration{callback: cb, serial: d.serial, count: 1}
		r.on.Store(true)
		list := append(slices.Clone(d.list(t)), r)
		d.lists[t.slot()].Store(&list)
	})
}

// Unregister undoes one Register. It does not wait for calls that other threads have begun.
func (d *Dispatcher) Unregister(t EventType, cb *Callback) {
	d.change(func() {
		r := d.find(t, cb)
		if r == nil {
			return
		}
		if r.count--; r.count == 0 {
			r.on.Store(false) // for walks that hold the old list
			list := slices.DeleteFunc(slices.Clone(d.list(t)), func(other *registration) bool { return other == r })
			d.lists[t.slot()].Store(&list)
		}
	})
}

// ToggleCallback is [Registry.ToggleCallback]. It ignores a callback that is not registered.
func (d *Dispatcher) ToggleCallback(t EventType, cb *Callback, on bool) {
	d.change(func() {
		if r := d.find(t, cb); r != nil {
			r.on.Store(on)
		}
	})
}

// ToggleEvent is [Registry.ToggleEvent].
func (d *Dispatcher) ToggleEvent(t EventType, on bool) {
	d.change(func() { d.eventOff[t.slot()] = !on })
}

// ToggleAll is [Registry.ToggleAll].
func (d *Dispatcher) ToggleAll(on bool) {
	d.change(func() { d.allOff = !on })
}

// Offer makes Lookup return the address of a C function for name.
func (d *Dispatcher) Offer(name string, function uintptr) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.functions == nil {
		d.functions = map[string]uintptr{}
	}
	d.functions[name] = function
}

// Lookup is [Registry.Lookup].
func (d *Dispatcher) Lookup(name string) uintptr {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.functions[name]
}

// Thread is one host thread's view of a Dispatcher: it adds the per-thread toggle, and so is a [Registry].
// Only the thread that it stands for may fire through it.
type Thread struct {
	*Dispatcher
	off atomic.Bool
}

// NewThread returns a thread of d, with its toggle on.
func (d *Dispatcher) NewThread() *Thread { return &Thread{Dispatcher: d} }

// ToggleThread is [Registry.ToggleThread].
func (t *Thread) ToggleThread(on bool) { t.off.Store(!on) }

// Wants reports whether firing e on this thread would reach a callback.
func (t *Thread) Wants(e EventType) bool { return t.Dispatcher.Wants(e) && !t.off.Load() }

// WantsAny reports whether any event on this thread would reach a callback.
func (t *Thread) WantsAny() bool { return t.Dispatcher.WantsAny() && !t.off.Load() }

// Fire is [Dispatcher.Fire], subject to this thread's toggle.
func (t *Thread) Fire(e *Event) {
	if t.wanted.Load() != 0 {
		t.walk(e, &t.off)
	}
}

package accprof_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/proflib/proflib/accprof"
)

const (
	start = accprof.ComputeConstructStart
	end   = accprof.ComputeConstructEnd
)

// rig has callbacks named by letters, which log their calls and then do what `then` says.
type rig struct {
	*accprof.Thread
	log       strings.Builder
	callbacks map[rune]*accprof.Callback
	then      map[rune]func()
}

func newRig(t accprof.EventType, registered string) *rig {
	r := &rig{Thread: new(accprof.Dispatcher).NewThread(), callbacks: map[rune]*accprof.Callback{}, then: map[rune]func(){}}
	for _, name := range "abcd" {
		r.callbacks[name] = accprof.NewCallback(func(*accprof.Event) {
			r.log.WriteRune(name)
			if action := r.then[name]; action != nil {
				delete(r.then, name)
				action()
			}
		})
	}
	for _, name := range registered {
		r.Register(t, r.callbacks[name])
	}
	return r
}

func (r *rig) expect(t *testing.T, event accprof.EventType, want string) {
	t.Helper()
	r.log.Reset()
	r.Fire(&accprof.Event{Type: event})
	if got := r.log.String(); got != want {
		t.Errorf("%v called %q, want %q", event, got, want)
	}
}

func TestOnlyEndEventsRunInReverse(t *testing.T) {
	for _, event := range accprof.EventTypes() {
		want := "abc"
		if strings.HasSuffix(event.String(), "_end") {
			want = "cba"
		}
		newRig(event, "abc").expect(t, event, want)
		if event.IsStart() != strings.HasSuffix(event.String(), "_start") {
			t.Errorf("%v.IsStart() = %v", event, event.IsStart())
		}
	}
}

func TestRegistrationIsCounted(t *testing.T) {
	r := newRig(start, "aba")
	r.expect(t, start, "ab")
	r.Unregister(start, r.callbacks['a'])
	r.expect(t, start, "ab")
	r.Unregister(start, r.callbacks['a'])
	r.Unregister(start, r.callbacks['a'])
	r.expect(t, start, "b")
	r.Register(start, r.callbacks['a'])
	r.expect(t, start, "ba")
}

func TestTheFourTogglesAreIndependentFlags(t *testing.T) {
	r := newRig(start, "a")
	toggles := []func(bool){
		func(on bool) { r.ToggleCallback(start, r.callbacks['a'], on) },
		func(on bool) { r.ToggleEvent(start, on) },
		r.ToggleAll,
		r.ToggleThread,
	}
	for off := range 1 << len(toggles) {
		for level, toggle := range toggles {
			toggle(false)
			toggle(false)
			toggle(off>>level&1 == 0)
		}
		want := ""
		if off == 0 {
			want = "a"
		}
		r.expect(t, start, want)
		if r.Wants(start) != (off == 0) || r.WantsAny() != (off == 0) {
			t.Errorf("toggles %04b off: Wants = %v, WantsAny = %v", off, r.Wants(start), r.WantsAny())
		}
	}
}

func TestTogglesKeepTheirScope(t *testing.T) {
	r := newRig(start, "abc")
	r.Register(end, r.callbacks['a'])
	r.ToggleCallback(start, r.callbacks['d'], true)
	r.ToggleCallback(start, r.callbacks['a'], false)
	r.expect(t, start, "bc")
	r.ToggleCallback(start, r.callbacks['a'], true)
	r.expect(t, start, "abc")
	r.ToggleEvent(start, false)
	r.expect(t, end, "a")
	r.NewThread().ToggleThread(false)
	r.expect(t, end, "a")
}

func TestChangesInsideACallback(t *testing.T) {
	for name, test := range map[string]struct {
		event      accprof.EventType
		change     func(r *rig) // made by b
		now, later string
	}{
		"added to a forward event": {start, func(r *rig) { r.Register(start, r.callbacks['d']) }, "abcd", "abcd"},
		"added to an end event":    {end, func(r *rig) { r.Register(end, r.callbacks['d']) }, "cba", "dcba"},
		"removed before its turn":  {start, func(r *rig) { r.Unregister(start, r.callbacks['c']) }, "ab", "ab"},
		"removed in reverse":       {end, func(r *rig) { r.Unregister(end, r.callbacks['a']) }, "cb", "cb"},
		"removes itself":           {start, func(r *rig) { r.Unregister(start, r.callbacks['b']) }, "abc", "ac"},
		"disabled before its turn": {start, func(r *rig) { r.ToggleCallback(start, r.callbacks['c'], false) }, "ab", "ab"},
		"event disabled":           {end, func(r *rig) { r.ToggleEvent(end, false) }, "cb", ""},
		"everything disabled":      {start, func(r *rig) { r.ToggleAll(false) }, "ab", ""},
		"thread disabled":          {start, func(r *rig) { r.ToggleThread(false) }, "ab", ""},
		"fires an event":           {start, func(r *rig) { r.Fire(&accprof.Event{Type: start}) }, "ababcc", "abc"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(test.event, "abc")
			r.then['b'] = func() { test.change(r) }
			r.expect(t, test.event, test.now)
			r.expect(t, test.event, test.later)
		})
	}
}

func TestWhatIsNoEventIsIgnored(t *testing.T) {
	for _, event := range []accprof.EventType{accprof.None, -1, 26, 99, 101} {
		r := newRig(event, "a")
		r.Register(start, nil)
		r.expect(t, event, "")
		if r.WantsAny() {
			t.Errorf("registering for %v made an event wanted", event)
		}
	}
}

func TestToolInfoGoesFromStartToEnd(t *testing.T) {
	var d accprof.Dispatcher
	var seen []uintptr
	callback := accprof.NewCallback(func(e *accprof.Event) { seen, e.ToolInfo = append(seen, e.ToolInfo), 7 })
	var e accprof.Event
	for _, e.Type = range []accprof.EventType{start, end, accprof.Alloc, start} {
		d.Register(e.Type, callback)
		d.Fire(&e)
	}
	if [4]uintptr(seen) != [4]uintptr{0, 7, 0, 0} {
		t.Errorf("callbacks saw %v", seen)
	}
}

func TestLookup(t *testing.T) {
	var d accprof.Dispatcher
	before := d.Lookup("flush")
	d.Offer("flush", 0x1000)
	if before != 0 || d.Lookup("flush") != 0x1000 || d.Lookup("other") != 0 {
		t.Errorf("Lookup gave %#x, then %#x and %#x", before, d.Lookup("flush"), d.Lookup("other"))
	}
}

func TestUntouchedCallbacksRunWhileOtherThreadsChangeTheList(t *testing.T) {
	const threads, rounds = 4, 2000
	var d accprof.Dispatcher
	var calls atomic.Int64
	d.Register(start, accprof.NewCallback(func(*accprof.Event) { calls.Add(1) }))
	var group sync.WaitGroup
	for range threads {
		group.Go(func() {
			passing := accprof.NewCallback(func(*accprof.Event) {})
			for range rounds {
				d.Register(start, passing)
				d.Fire(&accprof.Event{Type: start})
				d.Unregister(start, passing)
			}
		})
	}
	group.Wait()
	if calls.Load() != threads*rounds {
		t.Errorf("%d calls, want %d", calls.Load(), threads*rounds)
	}
}

func TestFiringAllocatesNothing(t *testing.T) {
	thread := new(accprof.Dispatcher).NewThread()
	var e accprof.Event
	for _, e.Type = range []accprof.EventType{start, end} {
		thread.Register(e.Type, accprof.NewCallback(func(*accprof.Event) {}))
		if allocations := testing.AllocsPerRun(100, func() { thread.Fire(&e) }); allocations != 0 {
			t.Errorf("%v: %v allocations", e.Type, allocations)
		}
	}
}

func TestNames(t *testing.T) {
	for got, want := range map[string]string{
		accprof.Error.String():                                      "error",
		accprof.EventType(42).String():                              "event 42",
		accprof.ConstructSerial.String():                            "serial",
		accprof.Construct(-9999).String():                           "construct -9999",
		accprof.ErrorInvalidDataSection.String():                    "invalid_data_section",
		accprof.Device{Type: accprof.DeviceNvidia}.String():         "nvidia:0",
		accprof.Device{Type: 1<<16 + accprof.DeviceNvidia}.String(): "type 5:0",
		accprof.AsyncSync.String():                                  "sync",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkFire(b *testing.B) {
	thread := new(accprof.Dispatcher).NewThread()
	e := &accprof.Event{Type: start}
	fire := func(b *testing.B) {
		b.ReportAllocs()
		for range b.N {
			thread.Fire(e)
		}
	}
	b.Run("no tool", fire)
	thread.Register(start, accprof.NewCallback(func(*accprof.Event) {}))
	b.Run("one callback", fire)
}

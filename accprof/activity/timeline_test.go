package activity

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/proflib/proflib/accprof"
)

type collected []Span

func (c *collected) Consume(spans []Span) error { *c = append(*c, spans...); return nil }
func (*collected) Close(context.Context) error  { return nil }

// script drives a Timeline, with a clock that moves 10 ns at each step.
type script struct {
	*Timeline
	spans    collected
	clock    int64
	onThread int
}

func newScript(runtime string) *script {
	s := &script{onThread: 1}
	s.Timeline = NewBuilder(&s.spans).Timeline(&Process{Runtime: runtime, Exited: true})
	return s
}

// at gives the next moment, with a stack if line is not 0.
func (s *script) at(line int) Moment {
	s.clock += 10
	at := Moment{Time: s.clock, Thread: s.onThread}
	if line > 0 {
		at.Stack = &Stack{Frames: []Frame{{File: "a.c", Line: line}}}
	}
	return at
}

func (s *script) pair(line int, e accprof.Event, inside func()) {
	s.Event(s.at(line), &e)
	if inside != nil {
		inside()
	}
	e.Type++
	s.Event(s.at(0), &e)
}

func (s *script) kernel(line int, operation uint64) {
	s.pair(line, accprof.Event{Type: accprof.ComputeConstructStart}, func() {
		s.pair(0, accprof.Event{Type: accprof.EnqueueLaunchStart, Operation: operation}, nil)
	})
}

func (s *script) region(line int, inside func()) {
	s.pair(line, accprof.Event{Type: accprof.EnterDataStart, Construct: accprof.ConstructData}, nil)
	inside()
	s.pair(line+50, accprof.Event{Type: accprof.ExitDataStart, Construct: accprof.ConstructData}, nil)
}

func (s *script) ran(operation uint64, start, end int64) {
	s.Work(accprof.Work{Operation: operation, Source: accprof.TimeCUPTI, Start: start, End: end})
}

func (s *script) finish() []Span {
	s.Finish(s.clock)
	_ = s.builder.Flush()
	return s.spans
}

func (s *script) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, span := range s.finish() {
		words := []string{fmt.Sprintf("%d<%d %v", span.ID, span.Parent, span.Kind)}
		add := func(when bool, word string) {
			if when {
				words = append(words, word)
			}
		}
		if span.Site != nil {
			words = append(words, span.Site.String())
		}
		if span.Range != nil {
			words = append(words, "in "+span.Range.Name)
		}
		add(span.Call, "call")
		add(span.Internal, "internal")
		add(span.Unfinished, "unfinished")
		add(span.HostTime > 0, "host="+span.HostTime.String())
		add(span.OnDevice.Known(), "device="+span.OnDevice.Busy.String())
		got = append(got, strings.Join(words, " "))
	}
	if diff := cmp.Diff(append(want, "1<0 process"), got); diff != "" {
		t.Errorf("spans (-want +got):\n%s", diff)
	}
}

func TestARegionIsPlacedByItsStartAndCostsOnlyItsEnds(t *testing.T) {
	s := newScript("proflib")
	s.region(1, func() { s.kernel(2, 7) })
	s.ran(7, 500, 600)
	s.expect(t,
		"3<2 enter_data data a.c:1 host=10ns",
		"5<4 launch parallel a.c:2 host=10ns device=100ns",
		"4<2 compute parallel a.c:2 call host=20ns",
		"6<2 exit_data data a.c:1 host=10ns",
		"2<1 data_region data a.c:1 call")
}

func TestThreadsPairTheirOwnEvents(t *testing.T) {
	s := newScript("proflib")
	s.region(1, func() {
		s.onThread = 2
		s.pair(3, accprof.Event{Type: accprof.EnterDataStart, Construct: accprof.ConstructEnterData}, nil)
		s.onThread = 1
	})
	s.expect(t,
		"3<2 enter_data data a.c:1 host=10ns",
		"4<1 enter_data enter_data a.c:3 call host=10ns",
		"5<2 exit_data data a.c:1 host=10ns",
		"2<1 data_region data a.c:1 call")
}

func TestDataClausesRoundAComputeConstructAreNoSecondCall(t *testing.T) {
	s := newScript("nvidia")
	s.pair(4, accprof.Event{Type: accprof.EnterDataStart, Implicit: true}, nil)
	s.pair(4, accprof.Event{Type: accprof.ComputeConstructStart}, nil)
	s.pair(4, accprof.Event{Type: accprof.ExitDataStart, Implicit: true}, nil)
	s.expect(t,
		"3<2 enter_data parallel a.c:4 host=10ns",
		"4<2 compute parallel a.c:4 call host=10ns",
		"5<2 exit_data parallel a.c:4 host=10ns",
		"2<1 data_region parallel a.c:4")
}

func TestStartUpIsNotChargedToTheFirstDirective(t *testing.T) {
	s := newScript("proflib")
	s.pair(4, accprof.Event{Type: accprof.ComputeConstructStart}, func() {
		s.pair(0, accprof.Event{Type: accprof.DeviceInitStart, Implicit: true}, nil)
		s.DriverCall(s.at(0), &DriverCall{Kind: KindLoad, End: s.clock + 5})
	})
	s.expect(t, "3<2 device_init host=10ns", "4<2 load host=5ns", "2<1 compute parallel a.c:4 call host=25ns")
}

func TestAChunkedCopyIsOneCopy(t *testing.T) {
	s := newScript("proflib")
	s.pair(5, accprof.Event{Type: accprof.EnqueueUploadStart, Construct: accprof.ConstructRuntimeAPI}, func() {
		s.ran(1, 100, 130) // reported before its call has returned
		s.DriverCall(s.at(0), &DriverCall{Kind: KindUpload, Operation: 1})
		s.DriverCall(s.at(0), &DriverCall{Kind: KindUpload, Operation: 2})
	})
	s.ran(2, 200, 230)
	s.expect(t, "2<1 upload runtime_api a.c:5 call host=30ns device=60ns")
}

func TestAScalarThatRidesWithTheLaunchTakesNoTimeOfItsOwn(t *testing.T) {
	s := newScript("proflib")
	s.pair(5, accprof.Event{Type: accprof.ComputeConstructStart}, func() {
		s.pair(0, accprof.Event{Type: accprof.EnqueueUploadStart}, nil)
		s.pair(0, accprof.Event{Type: accprof.EnqueueLaunchStart, Operation: 1}, nil)
	})
	s.ran(1, 100, 130)
	s.expect(t,
		"3<2 upload parallel a.c:5 host=10ns device=0s",
		"4<2 launch parallel a.c:5 host=10ns device=30ns",
		"2<1 compute parallel a.c:5 call host=30ns")
}

func TestARangeThatCrossesARegion(t *testing.T) {
	s := newScript("proflib")
	s.PopRange(s.at(0))
	s.PushRange(s.at(1), "setup")
	s.region(2, func() { s.PopRange(s.at(0)) })
	s.expect(t,
		"4<3 enter_data data a.c:2 in setup host=10ns",
		"2<1 range",
		"5<3 exit_data data a.c:2 host=10ns",
		"3<1 data_region data a.c:2 in setup call")
}

func TestWhatNeverEndsArrivesMarkedAndUntimed(t *testing.T) {
	s := newScript("proflib")
	s.kernel(1, 9)
	s.Event(s.at(2), &accprof.Event{Type: accprof.WaitStart, Construct: accprof.ConstructWait})
	s.expect(t, "3<2 launch parallel a.c:1 host=10ns", "2<1 compute parallel a.c:1 call host=20ns", "4<1 wait wait a.c:2 call unfinished")
}

func TestASlowKernelHoldsBackOnlySoMuch(t *testing.T) {
	s := newScript("proflib")
	s.kernel(1, 1)
	for range maxHeld {
		s.kernel(2, 0)
	}
	if len(s.spans) < maxHeld {
		t.Errorf("only %d spans came before the kernel ended", len(s.spans))
	}
	s.ran(1, 100, 900)
	var late []Span
	for _, span := range s.finish() {
		if span.Late {
			late = append(late, span)
		}
	}
	if len(late) != 1 || late[0].Site.Line != 1 || late[0].OnDevice.Busy != 800 {
		t.Errorf("late spans: %+v", late)
	}
}

func TestSnapshotShowsWhatIsOpenAndCountsNothingTwice(t *testing.T) {
	s := newScript("proflib")
	var open []string
	s.region(1, func() {
		s.kernel(2, 1)
		for _, span := range s.Snapshot(1000) {
			open = append(open, fmt.Sprint(span.Kind, span.Unfinished))
		}
		s.ran(1, 100, 200)
	})
	if diff := cmp.Diff([]string{"launch true", "data_region true", "process true"}, open); diff != "" {
		t.Error(diff)
	}
	var cost Cost
	for _, span := range s.finish() {
		cost.Add(&span)
	}
	if want := (Cost{Calls: 2, Launches: 1, HostTime: 50, KernelTime: 100, Timed: 1}); cost != want {
		t.Errorf("cost %+v, want %+v", cost, want)
	}
}

func TestWorkOfNoKnownCallIsMentioned(t *testing.T) {
	s := newScript("libgomp")
	s.ran(77, 1, 2)
	if notes := s.finish()[0].Process.Notes; len(notes) != 1 || !strings.HasPrefix(notes[0], "1 kernels or copies are left out") {
		t.Errorf("notes: %q", notes)
	}
}

// Events in any order, as loss or damage can leave them, still give a tree with every span delivered once.
func TestAnyEventsGiveATree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScript(rapid.SampledFrom([]string{"libgomp", "proflib"}).Draw(t, "runtime"))
		small := func(name string, most int) int { return rapid.IntRange(0, most).Draw(t, name) }
		for range small("steps", 80) {
			s.onThread = 1 + small("thread", 1)
			at, operation := s.at(small("line", 2)), uint64(small("operation", 4))
			switch small("step", 11) {
			case 0:
				s.PushRange(at, "r")
			case 1:
				s.PopRange(at)
			case 2:
				s.ran(operation, 1, 2)
			case 3:
				s.DriverCall(at, &DriverCall{Kind: KindLoad + Kind(small("kind", 4)), End: at.Time, Operation: operation})
			case 4:
				s.Interrupt(0)
			default:
				s.Event(at, &accprof.Event{
					Type: rapid.SampledFrom(accprof.EventTypes()).Draw(t, "event"), Construct: accprof.Construct(small("construct", 4)), Operation: operation,
				})
			}
		}
		delivered := map[SpanID]bool{}
		for _, span := range s.finish() {
			if delivered[span.ID] || delivered[span.Parent] && !span.Late || span.End < span.Start || span.HostTime < 0 {
				t.Fatalf("bad span, or out of order: %+v", span)
			}
			delivered[span.ID] = true
		}
		if len(delivered) != int(s.lastID) {
			t.Fatalf("%d of %d spans were delivered", len(delivered), s.lastID)
		}
	})
}

type failing struct{ calls int }

var errFull = errors.New("full")

func (f *failing) Consume([]Span) error      { f.calls++; return errFull }
func (*failing) Close(context.Context) error { return nil }

func TestTeeGoesOnWithoutASinkThatFails(t *testing.T) {
	var bad failing
	var good collected
	both := Tee(&bad, &good)
	err := errors.Join(both.Consume(make([]Span, 1)), both.Consume(make([]Span, 1)))
	if err != nil || bad.calls != 1 || len(good) != 2 || !errors.Is(both.Close(t.Context()), errFull) {
		t.Errorf("error %v, %d calls of the failed sink, %d spans for the other", err, bad.calls, len(good))
	}
}

func TestRangesNestedTooDeepAreCountedInANote(t *testing.T) {
	s := newScript("proflib")
	for range maxDepth/2 + 3 {
		s.PushRange(s.at(0), "never popped")
	}
	s.finish()
	if notes := s.process.Notes; len(notes) != 1 || !strings.HasPrefix(notes[0], "3 ranges") {
		t.Errorf("notes: %q", notes)
	}
}

func TestTheEndOfARegionThatWasNotSeenToBeginHasNoLine(t *testing.T) {
	s := newScript("libgomp")
	s.pair(54, accprof.Event{Type: accprof.ExitDataStart, Construct: accprof.ConstructData}, nil)
	if exit := s.finish()[0]; exit.Kind != KindExitData || exit.Site != nil || exit.Call {
		t.Errorf("span: %+v", exit)
	}
}

package nvptx

import (
	"slices"
	"strings"
	"testing"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

func TestOrderHoldsAQueueBackWithoutWaiting(t *testing.T) {
	th := newRig(t).open(large)
	first, second := th.queue(1), th.queue(2)
	a, b := th.holding(1), th.holding(0)
	th.add(first, a, 1, 5)
	th.calls("")
	th.must(th.Order(second, first))
	th.wantCalls("", "cuEventCreate 2", "cuEventRecord", "cuStreamWaitEvent", "cuEventDestroy_v2")
	th.must(th.Copy(runtime.Op{Queue: second}, b, a, 1))
	th.must(th.Wait(second))
	th.want(b, 6)
}

func TestDone(t *testing.T) {
	th := newRig(t).open(large)
	t.Setenv("FAKE_CUDA_STALL", "1")
	q := th.queue(1)
	th.add(q, 0, 0, 0)
	for _, want := range []bool{false, true} {
		if done, err := th.Done(q); done != want || err != nil {
			t.Errorf("got %v, %v; want %v", done, err, want)
		}
		th.must(th.Wait(nil))
	}
}

func TestAnAdoptedStreamGoesOnAfterTheOldOne(t *testing.T) {
	th := newRig(t).open(large)
	q, programs := th.queue(1), th.queue(2).Handle()
	address := th.holding(0)
	th.add(q, address, 1, 1)
	th.must(q.(runtime.AdoptingQueue).Adopt(programs))
	th.add(q, address, 1, 2)
	got := make([]byte, 1)
	if th.must(th.Download(runtime.Op{Queue: q}, got, address)); got[0] != 3 || q.Handle() != programs {
		t.Errorf("got %d on stream %#x, want 3 on %#x", got[0], q.Handle(), programs)
	}
	th.calls("")
	th.must(th.Wait(nil)) // the default stream need not cover the program's
	th.wantCalls("", "cuStreamSynchronize", "cuEventSynchronize")
}

func TestTheProgramMayDestroyItsStream(t *testing.T) {
	th := newRig(t).open(large)
	context, q, address := th.device.(*device).context, th.queue(1), th.holding(0)
	for range 2 {
		stream, err := context.NewStream()
		th.must(err)
		th.must(q.(runtime.AdoptingQueue).Adopt(uintptr(stream)))
		th.add(q, address, 1, 1)
		th.must(th.Free(q, th.alloc(4096), 4096))
		th.must(context.DestroyStream(stream))
		th.alloc(8192)
	}
	th.want(address, 2)
	th.must(th.device.Close())
}

func TestWorkIsTimedOnceAndWithNoWait(t *testing.T) {
	r := newRig(t)
	th := r.open(large)
	t.Setenv("FAKE_CUDA_STALL", "1")
	q, address := th.queue(1), th.alloc(2)
	th.add(q, address, 1, 1)
	r.wantCalls("cuEvent")
	r.work = nil

	began := runtime.Now()
	r.must(th.Upload(runtime.Op{Queue: q, Number: 1}, address, []byte{1, 2}))
	r.must(th.run(launchOf(add, runtime.Op{Queue: q, Number: 2}, address, 2, 1)))
	r.must(th.Copy(runtime.Op{Queue: q, Number: 3}, address, address+1, 1))
	th.device.Flush()
	if len(r.work) != 0 || slices.ContainsFunc(r.calls(""), func(call string) bool { return strings.Contains(call, "Synchronize") }) {
		t.Fatalf("timing waited for the device, and reported %+v", r.work)
	}
	r.must(th.Download(runtime.Op{Number: 4}, make([]byte, 2), address))
	th.device.Flush()
	r.must(th.device.Close())

	ended := runtime.Now()
	for i, work := range r.work {
		if work.Start < began || work.End <= work.Start || work.End > ended {
			t.Errorf("%+v is not within %d to %d", work, began, ended)
		}
		r.work[i].Start, r.work[i].End = 0, 0
	}
	if want := []accprof.Work{
		{Operation: 1, Kind: accprof.WorkUpload, Source: accprof.TimeCUDAEvents, Stream: 1, Bytes: 2},
		{Operation: 2, Kind: accprof.WorkKernel, Source: accprof.TimeCUDAEvents, Stream: 1},
		{Operation: 3, Kind: accprof.WorkDeviceCopy, Source: accprof.TimeCUDAEvents, Stream: 1, Bytes: 1},
		{Operation: 4, Kind: accprof.WorkDownload, Source: accprof.TimeCUDAEvents, Bytes: 2},
	}; !slices.Equal(r.work, want) {
		t.Errorf("got %+v\nwant %+v", r.work, want)
	}
}

func TestAStagedCopyIsOneWorkTimedByChunk(t *testing.T) {
	const chunks = 3
	r := newRig(t)
	th := r.open(large)
	r.must(th.Upload(runtime.Op{Number: 1}, th.alloc(chunks*minChunk), make([]byte, chunks*minChunk)))
	r.must(th.Wait(nil))
	r.calls("")
	th.device.Flush()
	if laps := len(r.calls("cuEventElapsedTime")); laps != chunks || len(r.work) != 1 || r.work[0].End <= r.work[0].Start {
		t.Errorf("%d laps gave %+v", laps, r.work)
	}
}

func TestTimingIsBoundedWhenTheProgramNeverWaits(t *testing.T) {
	const launches = 2000
	r := newRig(t)
	th := r.open(large)
	q := th.queue(1)
	th.add(q, 0, 0, 0)
	r.work = nil
	for i := range launches {
		r.must(th.run(launchOf(add, runtime.Op{Queue: q, Number: uint64(i + 1)}, 0, 0, 0)))
	}
	if events := len(r.calls("cuEventCreate")); events > launches/4 {
		t.Errorf("%d events were made", events)
	}
	if r.must(th.device.Close()); len(r.work) != launches {
		t.Errorf("%d launches were reported", len(r.work))
	}
}

func TestWorkLostToAFaultIsReportedUntimed(t *testing.T) {
	r := newRig(t)
	th := r.open(large)
	t.Setenv("FAKE_CUDA_FAULT", "add")
	r.must(th.run(launchOf(add, runtime.Op{Number: 1}, 0, 0, 0)))
	r.wantError(th.Wait(nil), "kernel add")
	th.device.Flush()
	if last := r.work[len(r.work)-1]; last.Operation != 1 || last.Start != 0 || last.End != 0 {
		t.Errorf("got %+v", last)
	}
}

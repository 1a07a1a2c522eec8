package nvptx

import (
	"bytes"
	"errors"
	"math/rand/v2"
	goruntime "runtime"
	"slices"
	"sync"
	"testing"

	"github.com/proflib/proflib/runtime"
)

const (
	mebibyte    = 1 << 20
	smallMemory = 64 * mebibyte
)

func TestBlockSizeWastesLittle(t *testing.T) {
	for size := uint64(1); size < 1<<40; size += size/7 + 1 {
		got := blockSize(size)
		if got < size || got-size > min(max(size/8, minBlock), pageSize) && size < pageSize || got-size >= pageSize || blockSize(got) != got {
			t.Fatalf("%d bytes take a block of %d", size, got)
		}
	}
}

func TestFreedMemoryIsReusedWithNoDriverCall(t *testing.T) {
	th := newRig(t).open(large)
	first := th.alloc(mebibyte)
	th.calls("")
	th.must(th.Free(nil, first, mebibyte))
	if th.alloc(mebibyte-100) != first {
		t.Error("the block was not reused")
	}
	th.wantCalls("")
}

func TestFreedMemoryRestsWhileAnyQueueMayUseIt(t *testing.T) {
	th := newRig(t).open(large)
	t.Setenv("FAKE_CUDA_STALL", "1")
	q, busy := th.queue(1), th.holding(0)
	th.must(th.Wait(nil))
	th.add(q, busy, 1, 1)
	th.must(th.Free(nil, busy, 1))
	if th.alloc(1) == busy {
		t.Fatal("a block was reused while a kernel had it")
	}
	th.must(th.Wait(q))
	if th.alloc(1) != busy {
		t.Error("the block was not reused after the wait")
	}
}

func TestAProgramThatNeverWaitsStillReusesMemory(t *testing.T) {
	th := newRig(t).open(large)
	q := th.queue(1)
	for range 3000 {
		address := th.alloc(4096)
		th.add(q, address, 1, 1)
		th.must(th.Free(q, address, 4096))
	}
	calls := th.calls("")
	if blocks := len(slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return call != "cuMemAlloc_v2 4096" })); blocks > 600 {
		t.Errorf("%d blocks were allocated", blocks)
	}
	if slices.Contains(calls, "cuStreamSynchronize") {
		t.Error("the pool waited for the device")
	}
}

func TestThePoolGivesWayUnderPressure(t *testing.T) {
	th := newRig(t).open(small)
	t.Setenv("FAKE_CUDA_STALL", "1")
	q := th.queue(1)
	idle, resting := th.alloc(2*mebibyte), th.alloc(mebibyte)
	th.must(th.Free(nil, idle, 2*mebibyte))
	th.must(th.Copy(runtime.Op{Queue: q}, resting, resting+1, 1))
	th.must(th.Free(q, resting, mebibyte))
	th.alloc(smallMemory)
	for _, size := range []uintptr{1, ^uintptr(0)} {
		if _, err := th.Alloc(size); !errors.Is(err, runtime.ErrOutOfMemory) {
			t.Errorf("a full device gave %v for %d bytes", err, size)
		}
	}
}

func TestIdleMemoryIsBoundedAndCountsAsFree(t *testing.T) {
	r := newRig(t)
	th := r.open(small)
	sizes := []int{mebibyte, 2 * mebibyte, 8 * mebibyte, 3 * mebibyte / 2}
	var addresses []uintptr
	for _, size := range sizes {
		addresses = append(addresses, th.alloc(size))
	}
	for i, size := range sizes {
		r.must(th.Free(nil, addresses[i], uintptr(size)))
	}
	r.wantCalls("cuMemFree", "cuMemFree_v2 8388608", "cuMemFree_v2 1048576") // the oversized, then the oldest
	if free, err := r.backend.FreeMemory(small); free != smallMemory || err != nil {
		t.Errorf("%d bytes are free, %v", free, err)
	}
}

func TestCopiesOfEverySize(t *testing.T) {
	th := newRig(t).open(large)
	random := rand.NewChaCha8([32]byte{})
	for _, q := range []runtime.Queue{nil, th.queue(1)} {
		for _, size := range []int{1, minStaged - 1, minStaged, minChunk + 1, minSlots*minChunk + 3, minUncached + 12345} {
			want := make([]byte, size+1)
			_, _ = random.Read(want[:size])
			host, there, copied := bytes.Clone(want), th.alloc(size), th.alloc(size)
			th.must(th.Upload(runtime.Op{Queue: q}, there, host[:size]))
			clear(host) // an upload has read its source when it returns
			th.must(th.Copy(runtime.Op{Queue: q}, copied, there, uintptr(size)))
			th.must(th.Download(runtime.Op{Queue: q}, host[:size], copied))
			if !bytes.Equal(host, want) {
				t.Errorf("%d bytes came back changed", size)
			}
		}
	}
}

func TestPinnedMemoryIsLazyAndBounded(t *testing.T) {
	th := newRig(t).open(large)
	address := th.holding(1)
	th.want(address, 1)
	th.wantCalls("cuMemHostAlloc")
	for range 2 * bounceAfter {
		th.want(address, 1)
	}
	th.wantCalls("cuMemHostAlloc", "cuMemHostAlloc 131072")
	for _, step := range []struct{ size, newSlots int }{{mebibyte, minSlots}, {40 * mebibyte, maxSlots - minSlots}, {50 * mebibyte, 0}} {
		th.holding(make([]byte, step.size)...)
		th.wantCalls("cuMemHostAlloc", slices.Repeat([]string{"cuMemHostAlloc 4194304"}, step.newSlots)...)
	}
}

func TestTheProgramsPinnedMemoryIsNotStaged(t *testing.T) {
	th := newRig(t).open(large)
	pinned, err := th.device.(*device).context.AllocPinned(8 * mebibyte)
	th.must(err)
	th.holding(pinned...)
	th.wantCalls("cuMemcpy", "cuMemcpyHtoDAsync_v2 8388608 pinned")
}

func TestOneCoreLeavesCopiesToTheDriver(t *testing.T) {
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(1))
	r := newRig(t)
	r.backend.helpers = spareCores
	r.open(large).holding(make([]byte, 8*mebibyte)...)
	r.wantCalls("cuMemcpy", "cuMemcpyHtoDAsync_v2 8388608 pageable")
}

func TestCopyPastCacheAtEveryAlignment(t *testing.T) {
	from := make([]byte, 5*cacheLine)
	_, _ = rand.NewChaCha8([32]byte{}).Read(from)
	for offset := range cacheLine + 1 {
		for size := range 3*cacheLine + 2 {
			got, want := make([]byte, len(from)), make([]byte, len(from))
			if copyPastCache(got[offset:][:size], from[1:]) != copy(want[offset:][:size], from[1:]) || !bytes.Equal(got, want) {
				t.Fatalf("%d bytes at offset %d", size, offset)
			}
		}
	}
}

func TestManyThreadsOnTwoDevices(t *testing.T) {
	const rounds = 12
	r := newRig(t)
	devices := []thread{r.open(large), r.open(small)}
	var running sync.WaitGroup
	for i := range 8 {
		th := devices[i%2].another()
		var q runtime.Queue
		if i%4 < 2 {
			q = th.queue(1)
		}
		running.Go(func() {
			host := make([]byte, minStaged/4*(i+1))
			for round := range rounds {
				op := runtime.Op{Queue: q, Number: uint64(round % 2)}
				address, err := th.Alloc(uintptr(len(host)))
				if err := errors.Join(err, th.Upload(op, address, host), th.run(launchOf(add, op, address, len(host), i)),
					th.Download(op, host, address), th.Free(q, address, uintptr(len(host))), th.Wait(q)); err != nil {
					t.Error(err)
				}
			}
			if bytes.Count(host, []byte{byte(rounds * i)}) != len(host) {
				t.Errorf("thread %d has a wrong answer", i)
			}
		})
	}
	running.Wait()
}

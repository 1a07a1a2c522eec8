package nvptx

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

var (
	// maxCrew threads, the caller among them, copy as fast as the bus.
	maxCrew  = tune("CREW", 8)
	minPiece = 32 << 10
	pieces   = tune("PIECES", 16)
	// linger is how long a helper looks for more work before it sleeps. Waking takes as long as copying a chunk.
	linger = time.Duration(tune("LINGER", 200)) * time.Microsecond
)

// crew copies host memory on several cores, for one caller at a time. The caller takes pieces too, so it never
// waits for a helper to wake.
type crew struct {
	job      atomic.Pointer[job]
	sleepers atomic.Int32
	wake     chan struct{}
}

type job struct {
	to, from        []byte
	move            func(to, from []byte) int
	piece           int64
	claimed, copied atomic.Int64
}

// spareCores is how many helpers the process's affinity and CPU quota allow.
func spareCores() int { return min(maxCrew, runtime.NumCPU(), runtime.GOMAXPROCS(0)) - 1 }

func newCrew(helpers int) *crew {
	c := &crew{wake: make(chan struct{}, helpers)}
	c.sleepers.Store(int32(helpers))
	for range helpers {
		go c.help()
	}
	return c
}

func (c *crew) dismiss() { close(c.wake) }

// copy fills to from the start of from.
func (c *crew) copy(to, from []byte, move func(to, from []byte) int) {
	j := &job{to: to, from: from, move: move, piece: int64(max(minPiece, len(to)/pieces&^(cacheLine-1)))}
	c.job.Store(j)
	for range c.sleepers.Swap(0) {
		c.wake <- struct{}{}
	}
	j.work()
	for began := time.Now(); j.copied.Load() < int64(len(to)); {
		if time.Since(began) > linger {
			yield() // a helper has lost its core, perhaps to this thread
		}
	}
	c.job.Store(nil)
}

func (c *crew) help() {
	for range c.wake {
		for worked := time.Now(); time.Since(worked) < linger; {
			if j := c.job.Load(); j != nil && j.work() {
				worked = time.Now()
			}
		}
		c.sleepers.Add(1)
	}
}

// work copies pieces until none is left, and reports whether there was any.
func (j *job) work() (worked bool) {
	for size := int64(len(j.to)); j.claimed.Load() < size; worked = true {
		if start := j.claimed.Add(j.piece) - j.piece; start < size {
			j.copied.Add(int64(j.move(j.to[start:min(start+j.piece, size)], j.from[start:])))
		}
	}
	return worked
}

func yield() {
	runtime.Gosched()
	_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // cannot fail
}

func copyCached(to, from []byte) int { return copy(to, from) }

const cacheLine = 64

var ntUp, ntDown = tune("NTUP", 0) << 10, tune("NTDOWN", 65536) << 10

func mover(size, from int) func(to, from []byte) int {
	if size >= from {
		return copyPastCache
	}
	return copyCached
}

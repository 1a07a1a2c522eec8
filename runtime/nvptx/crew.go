package nvptx

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxCrew threads, the caller among them, copy nearly as fast as the bus.
	maxCrew = 8
	// A job is cut into pieces, so that the threads which are awake share it.
	piecesPerJob = 4 * maxCrew
	minPiece     = 32 << 10
	cacheLine    = 64
	// linger is how long a helper looks for more work before it sleeps. Waking takes as long as copying a chunk.
	linger = 200 * time.Microsecond
)

// A mover fills to from the start of from, and returns len(to).
type mover func(to, from []byte) int

func copyCached(to, from []byte) int { return copy(to, from) }

// crew copies host memory on several cores, for one caller at a time. The caller takes pieces too, so it never
// waits for a helper to wake.
type crew struct {
	job      atomic.Pointer[job]
	sleepers atomic.Int32
	wake     chan struct{}
}

type job struct {
	to, from        []byte
	move            mover
	piece           int64
	claimed, copied atomic.Int64
	fault           atomic.Pointer[runtime.Error]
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

// copy shares out one call of move. A bad address panics here, whichever thread met it.
func (c *crew) copy(to, from []byte, move mover) {
	j := &job{to: to, from: from, move: move, piece: int64(max(minPiece, len(to)/piecesPerJob&^(cacheLine-1)))}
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
	if fault := j.fault.Load(); fault != nil {
		panic(*fault)
	}
}

func (c *crew) help() {
	debug.SetPanicOnFault(true)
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
			j.copyPiece(start, min(start+j.piece, size))
		}
	}
	return worked
}

func (j *job) copyPiece(start, end int64) {
	defer func() {
		if cause := recover(); cause != nil {
			fault := cause.(runtime.Error)
			j.fault.Store(&fault)
		}
		j.copied.Add(end - start)
	}()
	j.move(j.to[start:end], j.from[start:])
}

func yield() {
	runtime.Gosched()
	_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // cannot fail
}

package perfetto

import (
	"fmt"
	"path/filepath"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
)

// process holds a process's tracks, which are described when they are first used.
type process struct {
	track   uint64
	pid     int
	threads map[int]uint64
	queues  map[queue][]lane
	devices map[accprof.Device]*memory
	nesting nesting
}

type queue struct {
	device accprof.Device
	async  accprof.Async
}

// lane is one of a queue's tracks. Slices on a track must not overlap, yet the work of several threads can.
// Perfetto draws tracks of one name as one.
type lane struct {
	track     uint64
	busyUntil int64
}

// memory is what the program holds of one device's.
type memory struct {
	device accprof.Device
	track  uint64 // 0 until a value has been written
	bytes  uint64
	// blocks has the sizes by device address, so that freeing what was allocated before the recording counts for nothing.
	blocks map[uintptr]uint64
}

// A program may start threads, or number queues, for as long as it runs. When a process has had this many of
// either they are forgotten, and one that comes again is described again.
const maxRemembered = 1 << 16

func (e *Exporter) addTrack(describe func()) uint64 {
	e.lastTrack++
	e.out.packet(func() {
		e.out.message(packetTrackDescriptor, func() {
			e.out.number(trackUUID, e.lastTrack)
			describe()
		})
	})
	return e.lastTrack
}

func (e *Exporter) addProcess(from *activity.Process) *process {
	name := filepath.Base(from.Program)
	if from.Rank >= 0 {
		name += fmt.Sprintf(" rank %d", from.Rank)
	}
	if from.Host != "" {
		name += " on " + from.Host
	}
	// Perfetto merges processes with one pid. One from another host, or after exec, gets a number beyond Linux's.
	const pidLimit = 1 << 22
	pid := from.PID
	if pid <= 0 || e.pids[pid] {
		pid = pidLimit + len(e.pids)
	}
	e.pids[pid] = true
	p := &process{
		pid: pid, threads: map[int]uint64{}, queues: map[queue][]lane{}, devices: map[accprof.Device]*memory{},
		nesting: nesting{kept: map[activity.SpanID]group{}},
	}
	p.track = e.addTrack(func() {
		e.out.message(trackProcess, func() {
			e.out.number(processPID, uint64(pid))
			e.out.text(processName, name)
		})
	})
	e.processes[from] = p
	return p
}

func (e *Exporter) threadTrack(p *process, thread int) uint64 {
	track := p.threads[thread]
	if track == 0 {
		track = e.addTrack(func() {
			e.out.message(trackThread, func() {
				e.out.number(threadPID, uint64(p.pid))
				e.out.number(threadTID, uint64(thread))
				e.out.text(threadName, "thread")
			})
		})
		remember(p.threads, thread, track)
	}
	return track
}

// queueTrack returns a track of the queue that is free from start to end.
func (e *Exporter) queueTrack(p *process, q queue, start, end int64) uint64 {
	lanes := p.queues[q]
	for i := range lanes {
		if lanes[i].busyUntil <= start {
			lanes[i].busyUntil = end
			return lanes[i].track
		}
	}
	track := e.addTrack(func() {
		e.out.number(trackParent, p.track)
		e.out.text(trackName, fmt.Sprintf("%v queue %v", q.device, q.async))
	})
	// Looking through many lanes for every slice would be slow, so the oldest is given up.
	const maxLanes = 64
	remember(p.queues, q, append(lanes[max(0, len(lanes)+1-maxLanes):], lane{track, end}))
	return track
}

func remember[K comparable, V any](known map[K]V, key K, value V) {
	if len(known) == maxRemembered {
		clear(known)
	}
	known[key] = value
}

// countMemory follows every allocation, so that the level is right in a window too.
func (e *Exporter) countMemory(p *process, s *activity.Span) {
	if s.Internal || s.Start > e.to {
		return
	}
	m := p.devices[s.Device]
	if m == nil {
		m = &memory{device: s.Device, blocks: map[uintptr]uint64{}}
		p.devices[s.Device] = m
	}
	inWindow := s.Start >= e.from
	if inWindow {
		e.showMemoryAtStart(p, m)
	}
	switch {
	case s.DevicePtr != 0:
		m.bytes -= min(m.bytes, m.blocks[s.DevicePtr])
		delete(m.blocks, s.DevicePtr)
	case s.Kind == activity.KindFree:
		m.bytes -= min(m.bytes, s.Bytes)
	}
	if s.Kind == activity.KindAlloc {
		m.bytes += s.Bytes
		if s.DevicePtr != 0 {
			m.blocks[s.DevicePtr] = s.Bytes
		}
	}
	if inWindow {
		e.showMemory(p, m, s.Start)
	}
}

// showMemoryAtStart writes, once, what was allocated before the window.
func (e *Exporter) showMemoryAtStart(p *process, m *memory) {
	if m.track == 0 && m.bytes > 0 {
		e.showMemory(p, m, e.from)
	}
}

func (e *Exporter) showMemory(p *process, m *memory, time int64) {
	if m.track == 0 {
		m.track = e.addTrack(func() {
			e.out.number(trackParent, p.track)
			e.out.text(trackName, m.device.String()+" memory")
			e.out.message(trackCounter, func() { e.out.number(counterUnit, unitBytes) })
		})
	}
	e.out.event(typeCounter, m.track, time, func() { e.out.number(eventCounterValue, m.bytes) })
}

package nvptx

import (
	"os"
	"strconv"
	"sync"

	"github.com/proflib/proflib/internal/cuda"
)

func tune(name string, value int) int {
	if v, err := strconv.Atoi(os.Getenv("NV_" + name)); err == nil {
		return v
	}
	return value
}

const stagingSlots = 4
const bounceSize = 128 << 10

var (
	// minStaged is the size below which the driver's own staging is as fast.
	minStaged = tune("MIN", 256) << 10
	minChunk  = tune("MINCHUNK", 512) << 10
	maxChunk  = tune("MAXCHUNK", 4096) << 10
)

// staging moves large copies of pageable memory through page-locked slots. The driver does the same with one
// thread, whose memcpy is several times slower than the bus. Here several threads fill or empty one slot while
// the device copies another. Every driver call is made by the thread that asked for the copy.
type staging struct {
	context *cuda.Context
	helpers int // with none, the driver's own copy is as fast

	mu             sync.Mutex // held for a whole copy
	pinned, bounce []byte     // each made at its first use
	refused        bool       // the system would not lock the memory
	slots          [stagingSlots]slot
	next           int
	crew           *crew
}

type slot struct {
	bytes  []byte
	copied cuda.Event // follows the device's latest use of the bytes
}

// acquire locks the slots if they are worth using for host. A second thread does not wait for them.
func (s *staging) acquire(host []byte) bool {
	if len(host) < minStaged || s.helpers == 0 || !s.context.IsPageable(host) || !s.mu.TryLock() {
		return false
	}
	if s.pinned == nil && !s.refused {
		s.refused = s.start() != nil
	}
	if s.refused {
		s.mu.Unlock()
		return false
	}
	return true
}

func (s *staging) start() (err error) {
	if s.pinned, err = s.context.AllocPinned(stagingSlots * maxChunk); err != nil {
		return err
	}
	for i := range s.slots {
		s.slots[i].bytes = s.pinned[i*maxChunk:][:maxChunk]
		if s.slots[i].copied, err = s.context.NewEvent(cuda.Marker); err != nil {
			return err
		}
	}
	s.crew = newCrew(s.helpers)
	return nil
}

// chunkSize is small enough that the host's copying and the device's overlap, and large enough to hide the calls.
func chunkSize(total int) int {
	return min(max(total/(4*stagingSlots)&^(cacheLine-1), minChunk), maxChunk)
}

// take returns the next slot, once the device has finished with it.
func (s *staging) take() (*slot, error) {
	slot := &s.slots[s.next]
	s.next = (s.next + 1) % stagingSlots
	return slot, s.context.WaitEvent(slot.copied)
}

func (s *staging) upload(to uintptr, from []byte, stream cuda.Stream) error {
	if !s.acquire(from) {
		return s.context.Upload(to, from, stream)
	}
	defer s.mu.Unlock()
	move := mover(len(from), ntUp)
	for size := chunkSize(len(from)); len(from) > 0; {
		slot, err := s.take()
		if err != nil {
			return err
		}
		chunk := slot.bytes[:min(size, len(from))]
		s.crew.copy(chunk, from, move)
		if err := s.context.Upload(to, chunk, stream); err != nil {
			return err
		}
		if err := s.context.Record(slot.copied, stream); err != nil {
			return err
		}
		to, from = to+uintptr(len(chunk)), from[len(chunk):]
	}
	return nil
}

// download returns with pageable memory filled, on any stream, as under libgomp: the program's next directive
// may upload it again.
func (s *staging) download(to []byte, from uintptr, stream cuda.Stream) error {
	if !s.acquire(to) {
		if stream == cuda.DefaultStream {
			return s.downloadNow(to, from)
		}
		return s.context.Download(to, from, stream)
	}
	defer s.mu.Unlock()
	size, first := chunkSize(len(to)), s.next
	chunks := (len(to) + size - 1) / size
	part := func(chunk int) []byte { return to[chunk*size : min((chunk+1)*size, len(to))] }
	for asked, emptied := 0, 0; emptied < chunks; emptied++ {
		for ; asked < min(chunks, emptied+stagingSlots); asked++ {
			if err := s.fetch(len(part(asked)), from+uintptr(asked*size), stream); err != nil {
				return err
			}
		}
		slot := &s.slots[(first+emptied)%stagingSlots]
		if err := s.context.WaitEvent(slot.copied); err != nil {
			return err
		}
		s.crew.copy(part(emptied), slot.bytes, mover(len(to), ntDown))
	}
	return nil
}

// downloadNow takes small copies through page-locked memory, which saves the driver a microsecond or two.
func (s *staging) downloadNow(to []byte, from uintptr) error {
	if len(to) > bounceSize || !s.mu.TryLock() {
		return s.context.DownloadNow(to, from)
	}
	defer s.mu.Unlock()
	if s.bounce == nil && !s.refused {
		s.bounce, _ = s.context.AllocPinned(bounceSize)
		s.refused = s.bounce == nil
	}
	if s.bounce == nil {
		return s.context.DownloadNow(to, from)
	}
	if err := s.context.DownloadNow(s.bounce[:len(to)], from); err != nil {
		return err
	}
	copy(to, s.bounce)
	return nil
}

// fetch queues a download into the next slot.
func (s *staging) fetch(bytes int, from uintptr, stream cuda.Stream) error {
	slot, err := s.take()
	if err != nil {
		return err
	}
	if err := s.context.Download(slot.bytes[:bytes], from, stream); err != nil {
		return err
	}
	return s.context.Record(slot.copied, stream)
}

func (s *staging) close() (err error) {
	if s.crew != nil {
		s.crew.dismiss()
	}
	for _, slot := range s.slots {
		if slot.copied != 0 && err == nil {
			err = s.context.DestroyEvent(slot.copied)
		}
	}
	for _, pinned := range [][]byte{s.pinned, s.bounce} {
		if pinned != nil && err == nil {
			err = s.context.FreePinned(pinned)
		}
	}
	return err
}

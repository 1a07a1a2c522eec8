package nvptx

import (
	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

// session is one thread's use of a device.
type session struct {
	*device
	plans    map[planKey]*plan
	prepared []*plan // between Prepare and Release, innermost last
	// drained is the ticket of a synchronous download that no Wait has followed yet. It waited for all before it.
	drained ticket
}

func (s *session) Alloc(bytes uintptr) (uintptr, error) {
	address, err := s.pool.alloc(uint64(bytes))
	return address, s.explain(err)
}

func (s *session) Free(q runtime.Queue, address, bytes uintptr) error {
	if q != nil {
		s.queues.of(q).queued() // stands for any work that the program put on the stream itself
	}
	return s.explain(s.pool.free(address, uint64(bytes)))
}

func (s *session) Upload(op runtime.Op, to uintptr, from []byte) error {
	return s.transfer(op, accprof.WorkUpload, len(from), func(q *queue) error { return s.staging.upload(to, from, q.stream()) })
}

func (s *session) Download(op runtime.Op, to []byte, from uintptr) error {
	before := s.queues.now()
	err := s.transfer(op, accprof.WorkDownload, len(to), func(q *queue) error { return s.staging.download(to, from, q.stream()) })
	if err == nil && op.Queue == nil && len(to) > 0 && s.queues.now() == before+1 {
		s.drained = before + 1
		s.queues.synchronous.reached(s.drained)
	}
	return err
}

func (s *session) Copy(op runtime.Op, to, from, bytes uintptr) error {
	return s.transfer(op, accprof.WorkDeviceCopy, int(bytes), func(q *queue) error { return s.context.Copy(to, from, uint64(bytes), q.stream()) })
}

func (s *session) transfer(op runtime.Op, kind accprof.WorkKind, bytes int, enqueue func(*queue) error) error {
	q := s.queues.of(op.Queue)
	err := s.timer.measure(op, q, kind, bytes, func() error { return enqueue(q) })
	q.queued()
	return s.explain(err)
}

func (s *session) Load(image *runtime.Image) ([]uintptr, error) { return s.load(image) }

func (s *session) Unload(image *runtime.Image) error { return s.unload(image) }

func (s *session) NewQueue(async accprof.Async) (runtime.Queue, error) {
	stream, err := s.context.NewStream()
	if err != nil {
		return nil, s.explain(err)
	}
	return s.queues.add(stream, async), nil
}

func (s *session) Wait(q runtime.Queue) error {
	s.timer.collect() // while the device is still busy with the latest work
	var err error
	switch {
	case q != nil:
		err = s.queues.of(q).wait()
	case s.drained != 0 && s.drained == s.queues.now():
		err = s.queues.waitAdopted()
	default:
		err = s.queues.waitAll()
	}
	if s.drained = 0; err == nil {
		err = s.pool.trim(s.pool.limit)
	}
	return s.explain(err)
}

func (s *session) Done(q runtime.Queue) (bool, error) {
	done, err := s.queues.of(q).isDone()
	return done, s.explain(err)
}

func (s *session) Order(q, earlier runtime.Queue) error {
	later := s.queues.of(q)
	err := s.queues.order(later.stream(), s.queues.of(earlier).stream())
	later.queued()
	return s.explain(err)
}

func (s *session) Close() error {
	s.forgetPlans()
	return nil
}

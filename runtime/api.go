// Package runtime is the OpenACC runtime library. This file holds its signatures until the bodies follow.
package runtime

import "github.com/proflib/proflib/accprof"

// Config is what a Runtime is made from.
type Config struct {
	// Backends must include the host. The default is ACC_DEVICE_TYPE, else the first GPU type with a device, else the host.
	Backends []Backend
	Events   *accprof.Dispatcher // nil: one of its own
	Locator  Locator             // may be nil
	// StackScalars says that small data in clauses may be on a stack that is gone when the call returns, as in
	// GCC's code. An asynchronous compute construct that copies such data back then waits for its queue.
	StackScalars bool
}

// Locator is asked, on any thread, only when a tool or an error needs the answer. Each thread caches Source.
type Locator interface {
	Source(Site) accprof.Source
	Variable(host uintptr) string
}

// Runtime is safe for concurrent use.
type Runtime struct{}

// Thread is one host thread's state: one call at a time, but callbacks and host kernels may call in again.
type Thread struct{}

func New(Config) *Runtime { panic(0) } // touches no device; ACC_DEVICE_TYPE and ACC_DEVICE_NUM are read here

func (r *Runtime) NewThread() *Thread    { panic(0) }
func (r *Runtime) Thread(id int) *Thread { panic(0) } // by Event.ThreadID; nil once closed
func (r *Runtime) AddImage(*Image)       { panic(0) } // cheap; loaded lazily

// SubscribeWork is proflib_subscribe_work; accprof.DeviceNone gets WorkLoad alone. Flush is proflib_flush.
func (r *Runtime) SubscribeWork(accprof.DeviceType, func(accprof.Work)) { panic(0) }
func (r *Runtime) Flush()                                               { panic(0) }

func (t *Thread) ID() int                  { panic(0) }
func (t *Thread) Events() *accprof.Thread  { panic(0) }
func (t *Thread) Operation() uint64        { panic(0) } // proflib_operation
func (t *Thread) Close() error             { panic(0) } // the thread leaves
func (t *Thread) RemoveImage(*Image) error { panic(0) }

// EndRuntime shuts every device down and fires runtime_shutdown, once. Later calls work, with no events. A device
// that some call is still inside is only flushed. AbortRuntime only flushes them all (exit inside a kernel).
func (t *Thread) EndRuntime() error { panic(0) }
func (t *Thread) AbortRuntime()     { panic(0) }

// Fail fires the error event for a caller's own error, and returns it as an *Error with its place.
func (t *Thread) Fail(d Directive, err error) error { panic(0) }

// Types may be DeviceDefault, DeviceNotHost or DeviceCurrent. A negative number is the default one.
func (t *Thread) Init(Directive, accprof.DeviceType) error                      { panic(0) } // also selects; twice is fine
func (t *Thread) Shutdown(Directive, accprof.DeviceType) error                  { panic(0) } // every open device of the type; DeviceNone: all
func (t *Thread) NumDevices(accprof.DeviceType) int                             { panic(0) }
func (t *Thread) SetDeviceType(Directive, accprof.DeviceType) error             { panic(0) }
func (t *Thread) SetDevice(Directive, accprof.Device) error                     { panic(0) } // Type DeviceNone: the number for all types
func (t *Thread) Device(Directive) (accprof.Device, error)                      { panic(0) } // current; opens nothing
func (t *Thread) DeviceNumber(Directive, accprof.DeviceType) (int, error)       { panic(0) }
func (t *Thread) Properties(accprof.Device) (Properties, error)                 { panic(0) } // fires no error event
func (t *Thread) API(Directive) (accprof.API, error)                            { panic(0) } // opens the current device
func (t *Thread) QueueHandle(Directive) (uintptr, error)                        { panic(0) } // of d.Async; 0 if unused
func (t *Thread) SetQueueHandle(d Directive, handle uintptr) (ok bool, _ error) { panic(0) }
func (t *Thread) DefaultAsync() accprof.Async                                   { panic(0) }
func (t *Thread) SetDefaultAsync(Directive) error                               { panic(0) } // to d.Async

// The runtime keeps no reference to clauses or d.Waits after a call.
func (t *Thread) Compute(d Directive, k *Kernel, dims Dims, clauses []Clause) error { panic(0) }
func (t *Thread) BeginData(d Directive, clauses []Clause) error                     { panic(0) } // data, host_data
func (t *Thread) EndData() error                                                    { panic(0) } // has BeginData's Site
func (t *Thread) EnterData(d Directive, clauses []Clause) error                     { panic(0) } // also acc_copyin, acc_attach, declare
func (t *Thread) ExitData(d Directive, clauses []Clause) error                      { panic(0) }
func (t *Thread) Update(d Directive, clauses []Clause) error                        { panic(0) }
func (t *Thread) Wait(d Directive) error                                            { panic(0) } // d.Waits or d.WaitAll; on d.Async
func (t *Thread) Test(d Directive) (bool, error)                                    { panic(0) } // d.Waits or d.WaitAll

func (t *Thread) IsPresent(d Directive, host, bytes uintptr) (bool, error)    { panic(0) }
func (t *Thread) DevicePtr(d Directive, host uintptr) (uintptr, error)        { panic(0) } // 0 if absent
func (t *Thread) HostPtr(d Directive, device uintptr) (uintptr, error)        { panic(0) }
func (t *Thread) Malloc(d Directive, bytes uintptr) (uintptr, error)          { panic(0) }
func (t *Thread) Free(d Directive, device uintptr) error                      { panic(0) }
func (t *Thread) MapData(d Directive, host Clause, device uintptr) error      { panic(0) } // host.Kind is ignored
func (t *Thread) UnmapData(d Directive, host uintptr) error                   { panic(0) }
func (t *Thread) CopyToDevice(d Directive, device uintptr, from []byte) error { panic(0) }
func (t *Thread) CopyFromDevice(d Directive, to []byte, device uintptr) error { panic(0) }
func (t *Thread) CopyOnDevice(d Directive, to, from, bytes uintptr) error     { panic(0) }

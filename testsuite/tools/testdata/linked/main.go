// Linked is a Go program that offloads, with a tool of both levels linked in.
package main

import (
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/tool"
	"github.com/proflib/proflib/runtime/acc"
)

var offload *acc.Runtime

func init() {
	var launches atomic.Int64
	var totals activity.Totals
	tool.Register(tool.Tool{
		Start: func(registry accprof.Registry) error {
			registry.Register(accprof.EnqueueLaunchStart, accprof.NewCallback(func(*accprof.Event) { launches.Add(1) }))
			return nil
		},
		Sink: func() (activity.Sink, error) { return &totals, nil },
		Exit: func() error {
			for _, site := range totals.Sites() {
				if site.Site.Construct == accprof.ConstructParallel {
					fmt.Printf("%d launches, %d calls in %s\n", launches.Load(), site.Calls, filepath.Base(site.Site.File))
				}
			}
			return nil
		},
	})
	offload = acc.Open() // while no other thread can enter Go
}

func main() {
	kernel := &acc.Kernel{Name: "nothing", Go: func(acc.Args) {}}
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			thread := offload.NewThread()
			defer thread.Close()
			for i := range 500 {
				if err := thread.Parallel(kernel); err != nil {
					log.Fatal(err)
				}
				if i%100 == 0 {
					runtime.GC()
				}
			}
		})
	}
	workers.Wait()
	if err := offload.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("closed")
}

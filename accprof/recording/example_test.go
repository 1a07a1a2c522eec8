package recording_test

import (
	"context"
	"fmt"
	"log"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/recording"
)

// Any Sink runs over a recording.
func Example() {
	recorded, err := recording.Open("../../testsuite/recordings/v1/h100-jacobi")
	if err != nil {
		log.Fatal(err)
	}
	var totals activity.Totals
	if err := recorded.Spans(context.Background(), &totals); err != nil {
		log.Fatal(err)
	}
	for _, site := range totals.Sites() {
		fmt.Println(site.Site, site.Launches, "launches", site.DownloadBytes>>20, "MiB down")
	}
	// Output:
	// parallel jacobi.c:7 20 launches 160 MiB down
	// parallel jacobi.c:16 20 launches 160 MiB down
	// data jacobi.c:27 0 launches 0 MiB down
}

func ExampleRecording_Events() {
	recorded, err := recording.Open("../../testsuite/recordings/v1/h100-jacobi")
	if err != nil {
		log.Fatal(err)
	}
	launches := map[string]int{}
	_, err = recorded.Events(context.Background(), func(e *recording.Event) error {
		if e.Type == accprof.EnqueueLaunchStart {
			launches[e.Launch.Kernel]++
		}
		return nil
	})
	fmt.Println(launches, err)
	// Output: map[advance$_omp_fn$0:20 relax$_omp_fn$0:20] <nil>
}

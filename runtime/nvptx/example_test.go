package nvptx_test

import (
	"fmt"
	"log"

	"github.com/proflib/proflib/runtime/nvptx"
)

func ExampleBackend_Limits() {
	gpus := nvptx.New()
	fmt.Println(gpus.Type())
	count, err := gpus.Count()
	if err != nil {
		log.Println("no GPU:", err)
	}
	for number := range count {
		limits, err := gpus.Limits(number)
		if err != nil {
			log.Fatal(err)
		}
		log.Printf("GPU %d runs gangs of up to %d threads on %d multiprocessors", number, limits.ThreadsPerBlock, limits.Multiprocessors)
	}
	// Output: nvidia
}

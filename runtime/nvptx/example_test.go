package nvptx_test

import (
	"fmt"

	"github.com/proflib/proflib/runtime/nvptx"
)

func ExampleBackend_Limits() {
	gpus := nvptx.New()
	count, err := gpus.Count()
	if err != nil {
		fmt.Println("no GPU:", err)
	}
	for number := range count {
		limits, err := gpus.Limits(number)
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Printf("GPU %d runs gangs of up to %d threads on %d multiprocessors\n", number, limits.ThreadsPerBlock, limits.Multiprocessors)
	}
}

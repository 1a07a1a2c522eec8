// Command pprof is libproflib_pprof.so. Named in ACC_PROFLIB, it writes one profile a process to PROFLIB_OUTPUT.
package main

import (
	"os"

	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/tool"
	"github.com/proflib/proflib/exporters/pprof"
)

func init() {
	var file *os.File
	tool.Register(tool.Tool{
		Name: "pprof",
		Sink: func() (_ activity.Sink, err error) {
			if file, err = tool.CreateFile(".pb.gz"); err != nil {
				return nil, err
			}
			return pprof.New(file), nil
		},
		Exit: func() error { return file.Close() },
	})
}

func main() {}

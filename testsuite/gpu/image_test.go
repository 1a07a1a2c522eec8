package gpu

import (
	"strings"
	"testing"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
	"github.com/proflib/proflib/runtime/nvptx"
)

const preamble = ".version 6.0\n.target sm_50\n.address_size 64\n"

func openGPU(t *testing.T) runtime.Session {
	t.Helper()
	needGPU(t)
	device, err := nvptx.New().Open(0, runtime.Services{Report: func(accprof.Work) {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := device.Close(); err != nil {
			t.Error(err)
		}
	})
	session, err := device.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// GCC makes such a kernel from release 15 on, so this one is written out.
func TestConstructorsRun(t *testing.T) {
	session := openGPU(t)
	globals, err := session.Load(&runtime.Image{
		PTX: []string{
			preamble + ".visible .global .u8 ready[1] = {1};\n",
			preamble + ".extern .global .u8 ready[1];\n.visible .entry __do_global_ctors__entry\n{\nst.global.u8 [ready], 42;\nret;\n}\n",
		},
		Globals: []runtime.Global{{Name: "ready", Bytes: 1}},
	})
	if err != nil {
		t.Fatal(err)
	}
	ready := make([]byte, 1)
	if err := session.Download(runtime.Op{}, ready, globals[0]); err != nil || ready[0] != 42 {
		t.Errorf("got %d, %v", ready[0], err)
	}
}

func TestJITFailureShowsTheLog(t *testing.T) {
	_, err := openGPU(t).Load(&runtime.Image{Name: "libbad.so", PTX: []string{preamble + ".entry k\n{\nfrobnicate;\n}\n"}})
	t.Log(err)
	if err == nil || !strings.Contains(err.Error(), "libbad.so") || !strings.Contains(err.Error(), "line 6") {
		t.Error("the message lacks the module or the compiler's log")
	}
}

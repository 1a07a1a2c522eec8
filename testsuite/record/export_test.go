package record

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/proflib/proflib/internal/testenv"
)

func TestEventsPrintsEachEventOnALine(t *testing.T) {
	before := time.Now().UnixNano()
	_, dir := run(t, nil, testenv.Compile(t, source("scenario.c")), "exit")
	pid, after := read(t, dir).processes[0].PID, time.Now().UnixNano()
	var names []string
	for text := range strings.Lines(testenv.MustRun(t, nil, testenv.Proflib(t), "events", dir).Stdout) {
		var e struct {
			Event             string
			TimeNS            int64 `json:"time_ns"`
			PID, Thread, Line int
		}
		if err := json.Unmarshal([]byte(text), &e); err != nil || e.PID != pid || e.Thread != pid || e.TimeNS < before || e.TimeNS > after {
			t.Errorf("%v: %s", err, text)
		}
		if strings.HasSuffix(e.Event, "_start") && e.Line != line(t, "scenario.c", "kernel") {
			t.Errorf("wrong line: %s", text)
		}
		names, before = append(names, e.Event), e.TimeNS
	}
	if diff := cmp.Diff([]string{"device_init_start", "device_init_end", "compute_construct_start", "compute_construct_end"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestExportWritesAFileOrStandardOutput(t *testing.T) {
	_, dir := run(t, nil, testenv.Compile(t, source("scenario.c")), "_exit")
	for _, format := range []string{"otlp-json", "PProf", " perfetto"} {
		file := filepath.Join(t.TempDir(), "exported")
		toFile := testenv.MustRun(t, nil, testenv.Proflib(t), "export", "--format", format, "-o", file, dir+"/")
		piped := testenv.MustRun(t, nil, testenv.Proflib(t), "export", "--format", format, dir)
		written, err := os.ReadFile(file)
		if err != nil || len(written) == 0 || len(written) != len(piped.Stdout) || toFile.Stdout != "" || !strings.Contains(toFile.Stderr, "incomplete") {
			t.Errorf("%s: %v, %d bytes in the file and %d piped, %q", format, err, len(written), len(piped.Stdout), toFile.Stderr)
		}
	}
}

func TestReadersRefuseBadInputInOneLine(t *testing.T) {
	_, dir := run(t, nil, testenv.Compile(t, source("scenario.c")), "exit")
	precious := filepath.Join(t.TempDir(), "precious")
	if err := os.WriteFile(precious, []byte("kept"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"events"}, 2, "expected one recording folder"},
		{[]string{"events", t.TempDir()}, 1, "is not a recording"},
		{[]string{"events", precious}, 1, "give the folder"},
		{[]string{"export", dir}, 2, "format"},
		{[]string{"export", "--format", "svg", dir}, 2, "choose from"},
		{[]string{"export", "--format", "otlp", dir}, 2, "no OTLP endpoint"},
		{[]string{"export", "--format", "pprof", "--from", "1s", dir}, 2, "--from does not apply"},
		{[]string{"export", "--format", "perfetto", "--from", "2s", "--to", "1s", dir}, 2, "--to must be later"},
		{[]string{"export", "--format", "pprof", "-o", precious, t.TempDir()}, 1, "is not a recording"},
		{[]string{"export", "--format", "pprof", "-o", precious + "/x", dir}, 1, "cannot write"},
		{[]string{"export", "--format", "perfetto", "-o", "/dev/full", dir}, 1, "no space left"},
		{[]string{"profile"}, 2, "unknown command"},
	} {
		result := testenv.Run(t, nil, append([]string{testenv.Proflib(t)}, test.args...)...)
		if result.Status != test.status || !strings.Contains(result.Stderr, test.says) || strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("%q: %+v", test.args, result)
		}
	}
	if kept, _ := os.ReadFile(precious); string(kept) != "kept" {
		t.Errorf("a failed export left %q", kept)
	}
}

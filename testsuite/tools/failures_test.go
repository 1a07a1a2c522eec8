package tools_test

import (
	"strings"
	"testing"
)

// enough is a count of constructs whose spans fill several batches.
const enough = "3000"

func TestPanicIsReportedOnceAndDisablesThatToolOnly(t *testing.T) {
	program := storm(t)
	for how, function := range map[string]string{"panic": "main.explode", "nil": "main.dereference"} {
		for _, place := range []string{"start", "callback", "sink", "consume", "close", "exit"} {
			name := how + "-in-" + place
			t.Run(name, func(t *testing.T) {
				result := withProbes(t, name+" count spans", program, enough)
				want := []string{"failing", "count " + enough, "spans " + enough}
				if place == "exit" {
					want = append(want, "exit of the failing tool")
				}
				expectSaid(t, result, want...)
				if result.Stdout != "ok\n" || strings.Count(result.Stderr, "proflib: ") != 1 ||
					!strings.Contains(result.Stderr, name+" panicked and is disabled") || !strings.Contains(result.Stderr, function) {
					t.Errorf("got %+v", result)
				}
			})
		}
	}
}

func TestErrorIsReportedOnce(t *testing.T) {
	program := storm(t)
	for place, exits := range map[string]bool{"start": false, "sink": false, "consume": true, "close": true, "exit": true} {
		name := "error-in-" + place
		t.Run(name, func(t *testing.T) {
			result := withProbes(t, name+" spans", program, enough)
			want := []string{"failing", "spans " + enough}
			if exits {
				want = append(want, "exit of the failing tool")
			}
			expectSaid(t, result, want...)
			if strings.Count(result.Stderr, "proflib: "+name) != 1 || !strings.Contains(result.Stderr, ": no luck\n") {
				t.Errorf("got:\n%s", result.Stderr)
			}
		})
	}
}

func TestStalledInitDoesNotHoldTheProgram(t *testing.T) {
	t.Parallel()
	result := withProbes(t, "stall-in-init", storm(t), "2")
	if result.Stdout != "ok\n" || !strings.Contains(result.Stderr, "libprobe.so is not started: its init") {
		t.Errorf("got %+v", result)
	}
}

func TestStalledToolDoesNotHoldTheExit(t *testing.T) {
	t.Parallel()
	program := storm(t)
	for _, place := range []string{"consume", "close", "exit"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			result := withProbes(t, "stall-in-"+place+" count", program, "2")
			if result.Stdout != "ok\n" || !strings.Contains(result.Stderr, "probe: count 2") || !strings.Contains(result.Stderr, "not finish") {
				t.Errorf("got %+v", result)
			}
		})
	}
}

package checkpoint

import (
	"os"
	"strings"
	"testing"
)

func TestJobsThatStartAtOnceCannotReadEachOthersState(t *testing.T) {
	folder := t.TempDir()
	open := func(lambda float64) *Store {
		s, err := Open(nil, folder, Job{Settings: Settings("fit", struct{ Lambda float64 }{lambda})})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	first := open(1)
	if err := os.Remove(first.file(jobName)); err != nil { // as it is until the first has written it
		t.Fatal(err)
	}
	second := open(2)
	var state int
	if err := first.Save("state", 7); err != nil {
		t.Fatal(err)
	}
	if found, err := first.Load("state", &state); !found || err != nil || state != 7 {
		t.Errorf("the first job finds %d, with the error %v", state, err)
	}
	if found, err := second.Load("state", &state); found || err == nil || !strings.Contains(err.Error(), "another job") {
		t.Errorf("the second job finds it too, with the error %v", err)
	}
}

package scan

import (
	"errors"
	"strings"
	"testing"
)

func TestAParsersPanicReachesTheReader(t *testing.T) {
	s, err := New(strings.NewReader("1,2\n"), "numbers.csv")
	if err != nil {
		t.Fatal(err)
	}
	bug := errors.New("a bug")
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, bug) {
			t.Errorf("recovered %v", err)
		}
	}()
	for _, err := range Parse(t.Context(), s, WholeLines, func(Chunk) (int, error) { panic(bug) }) {
		t.Errorf("a chunk was yielded, with the error %v", err)
	}
}

package outfile

import (
	"fmt"
	"os"
	"time"
)

// patience is how long a file in use is waited for, which is what the go command allows too.
const patience = 2 * time.Second

// Tests replace these, to make any system refuse as Windows does.
var (
	open, rename = os.Open, os.Rename
	inUse        = mayBeInUse
)

// Open is [os.Open] for a file that [Write] may be replacing, which Windows refuses for a moment.
func Open(path string) (file *os.File, err error) {
	err = whenFree(func() error {
		file, err = open(path)
		return err
	})
	return file, err
}

// whenFree repeats try while it fails because its file is in use, until patience runs out.
func whenFree(try func() error) error {
	const longestPause = 20 * time.Millisecond // short enough to find a gap between frequent readers
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		if err := try(); err == nil || !inUse(err) || time.Since(start) >= patience {
			return err
		}
		time.Sleep(pause)
	}
}

// putInPlace renames the temporary file to the destination, once no reader holds that open.
func (f File) putInPlace(temporary string, to destination) error {
	err := whenFree(func() error { return rename(temporary, to.path) })
	if err != nil && inUse(err) {
		return fmt.Errorf("%w (if another program has it open, close it there)", f.failure(err))
	}
	return f.failure(err)
}

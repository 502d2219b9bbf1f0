package scan

import (
	"context"
	"iter"
	"runtime"

	"github.com/mercer-go/mercer/internal/parallel"
)

// maxWorkers is about as many parsers as one reader can feed.
const maxWorkers = 8

// Parse calls parse on each chunk of s, several at a time, and yields the
// results in order up to the first error. parse must not keep the chunk's text.
func Parse[T any](ctx context.Context, s *Source, cut Cut, parse func(Chunk) (T, error)) iter.Seq2[T, error] {
	type result struct {
		value T
		err   error
		spare []byte
	}
	return func(yield func(T, error) bool) {
		var (
			none    T
			running []func() result
			spare   []byte
			readErr error
			ended   bool
		)
		ahead := 2 * min(runtime.GOMAXPROCS(0), maxWorkers)
		for ctx.Err() == nil {
			if !ended && len(running) < ahead {
				var c Chunk
				c, readErr = s.next(cut, spare)
				spare = nil
				if ended = len(c.Text) == 0; !ended {
					running = append(running, parallel.Go(func() result {
						value, err := parse(c)
						return result{value, err, c.Text}
					}))
				}
				continue
			}
			if len(running) == 0 {
				if readErr != nil {
					yield(none, readErr)
				}
				return
			}
			r := running[0]()
			running, spare = running[1:], r.spare
			if !yield(r.value, r.err) || r.err != nil {
				return
			}
		}
		yield(none, ctx.Err())
	}
}

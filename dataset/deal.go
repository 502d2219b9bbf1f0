package dataset

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/cluster"
)

// hand is what a rank is to read.
type hand struct {
	own  []piece
	rows int // in those, if the files are binary
}

// deal gives each rank an equal run of the files: by rows if they are binary, and otherwise by bytes.
func (s *fileSet) deal(ctx context.Context, g *cluster.Group, sizes []int64) (h hand, err error) {
	if !s.first.Binary {
		// Cutting a file of text takes a pass over it, which is not worth a fiftieth of a share.
		h.own, err = s.cutText(ctx, g, stretchesOf(g, sizes, 0.02))
		return h, err
	}
	if sizes, err = s.countRows(ctx, g); err != nil {
		return h, err
	}
	for _, t := range stretchesOf(g, sizes, 0) {
		h.own, h.rows = append(h.own, t.piece(t.size)), h.rows+int(t.to-t.from)
	}
	return h, nil
}

// countRows returns the number of rows of each binary file. Each rank opens only some.
func (s *fileSet) countRows(ctx context.Context, g *cluster.Group) ([]int64, error) {
	lo, hi := g.Share(len(s.files))
	own := make([]int64, hi-lo)
	for k := range own {
		f, err := s.firstFrame(ctx, piece{file: lo + k, hi: 1})
		if err != nil {
			return nil, err
		}
		if f != nil {
			own[k] = int64(f.Total)
		}
	}
	return cluster.ConcatAny(g, own)
}

// firstFrame returns the first rows of a piece, or nil if it has none.
func (s *fileSet) firstFrame(ctx context.Context, p piece) (first *parse.Frame, err error) {
	err = s.read(ctx, p, func(f *parse.Frame, _ []string) error {
		if f.Rows == 0 {
			return nil
		}
		first = f
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return first, err
}

// stretch is a part of a file's size, in rows or in bytes.
type stretch struct {
	file           int
	from, to, size int64
}

func (t stretch) isWhole() bool { return t.from == 0 && t.to == t.size }

// piece returns the same part of a file's lines.
func (t stretch) piece(lines int64) piece {
	line := func(at int64) int { return int(math.Round(float64(at) / float64(t.size) * float64(lines))) }
	p := wholeFile(t.file)
	if p.lo = line(t.from); t.to < t.size {
		p.hi = line(t.to)
	}
	return p
}

// stretchesOf returns this rank's part of some files, laid end to end. A cut moves to the end of a file if that is within slack of a share.
func stretchesOf(g *cluster.Group, sizes []int64, slack float64) (own []stretch) {
	starts := make([]int64, len(sizes)+1)
	for k, size := range sizes {
		starts[k+1] = starts[k] + size
	}
	total, ranks := starts[len(sizes)], int64(g.Size())
	cut := func(rank int) int64 {
		at := (total*int64(rank) + ranks - 1) / ranks // rounded up, so that rank 0 has the first row
		k, _ := slices.BinarySearch(starts, at)
		if k > 0 && at-starts[k-1] < starts[k]-at {
			k--
		}
		if math.Abs(float64(starts[k]-at)) <= slack*float64(total/ranks) {
			return starts[k]
		}
		return at
	}
	lo, hi := cut(g.Rank()), cut(g.Rank()+1)
	for k, size := range sizes {
		if from, to := max(lo-starts[k], 0), min(hi-starts[k], size); from < to {
			own = append(own, stretch{k, from, to, size})
		}
	}
	return own
}

// cutText turns stretches of text into pieces.
//
// Each rank guesses that a line end near its first byte lies between two records, and the rank before it checks that. If
// a guess is wrong, as within a quoted cell, or if the file cannot be entered midway, its ranks read it from the start.
func (s *fileSet) cutText(ctx context.Context, g *cluster.Group, stretches []stretch) ([]piece, error) {
	const failed = -1
	pieces, own := make([]piece, len(stretches)), map[int]int{} // the lines of each piece, by file
	for i, t := range stretches {
		if pieces[i] = wholeFile(t.file); !t.isWhole() {
			var ok bool
			if pieces[i], own[t.file], ok = s.enter(ctx, t); !ok {
				own[t.file] = failed
			}
		}
	}
	all, err := cluster.Gather(g, own)
	for i := 0; i < len(stretches) && err == nil; i++ {
		t := stretches[i]
		if !slices.ContainsFunc(all, func(lines map[int]int) bool { return lines[t.file] == failed }) {
			for _, lines := range all[:g.Rank()] {
				pieces[i].lo += lines[t.file]
			}
			continue
		}
		var lines int
		lines, err = s.countLines(ctx, t.file)
		pieces[i] = t.piece(int64(lines))
	}
	return pieces, err
}

// enter returns the whole lines that a stretch of plain text has, and their number. ok is false unless they can be read by themselves.
// The piece does not yet know its first line. Whatever is wrong with the file shows when it is read.
func (s *fileSet) enter(ctx context.Context, t stretch) (p piece, lines int, ok bool) {
	const fewest = 64 // lines, which show a layout, and hold any summaries that end the file
	cut := scan.WholeLines
	if s.options.Format == Table {
		cut = s.table.Cut
	} else if s.options.Format != LIBSVM {
		return p, 0, false
	}
	p = wholeFile(t.file)
	err := s.reader(p).open(ctx, func(in *scan.Input) (err error) {
		if ok, p.end = in.IsPlain(), t.size; ok && t.from > 0 {
			p.start, ok = scan.Boundary(in.Stored, t.from)
		}
		if ok && t.to < t.size {
			p.hi = math.MaxInt - 1 // the bytes end it
			p.end, ok = scan.Boundary(in.Stored, t.to)
		}
		if ok {
			lines, ok, err = scan.Resume(io.NewSectionReader(in.Stored, p.start, p.end-p.start), in.File, 1).Count(ctx, cut)
		}
		return err
	})
	footer := 0
	if s.options.Footer != nil {
		footer = *s.options.Footer
	}
	if ok = ok && err == nil && lines-fewest >= 2*footer; ok && p.start == 0 { // which must reach past any title
		f, _ := s.firstFrame(ctx, p)
		ok = f != nil
	}
	return p, lines, ok
}

func (s *fileSet) countLines(ctx context.Context, file int) (lines int, err error) {
	err = s.reader(wholeFile(file)).open(ctx, func(in *scan.Input) error {
		source, err := in.Text()
		if err == nil {
			lines, _, err = source.Count(ctx, scan.WholeLines)
		}
		return err
	})
	return lines, err
}

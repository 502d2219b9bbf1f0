package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/internal/cluster"
)

// ReadShare is [ReadOptions.Read] for the ranks of a cluster, which all call it, and each of which reads and keeps
// only a run of the rows: rank 0 the first, rank 1 the next, and so on. A rank may get none. A folder of graphs or
// images, and an Input, are read whole by every rank. [Data.Place] says which it was.
//
// Notes, types and faults are those of all the rows. So that they can be, every rank must make the
// same calls of the result's Matrix, Categories, DateFormat, Dates, XY and XLabels, in the same order.
func (o ReadOptions) ReadShare(ctx context.Context, ranks cluster.Member, path string) (d *Data, err error) {
	g := cluster.Of(ranks)
	if g == nil {
		return o.Read(ctx, path)
	}
	err = g.Run(ctx, func(ctx context.Context) error {
		s, sizes, err := o.listAlike(g, path)
		if err == nil && sizes == nil {
			d, err = o.Read(ctx, path)
		} else if err == nil {
			d, err = s.readShare(ctx, g, sizes)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// Place returns where d's rows begin among those of all the ranks, and how many those are.
// isShare is false if this rank has them all because they were not shared out.
func (d *Data) Place() (first, total int, isShare bool) {
	return d.rows.Lo, d.rows.Len, d.rows.Group != nil
}

// listAlike is list for files that every rank must see. It returns their sizes too, or nil unless they are regular files.
func (o *ReadOptions) listAlike(g *cluster.Group, path string) (s *fileSet, sizes []int64, err error) {
	if s, err = o.list(path); err != nil {
		return nil, nil, err
	}
	for i := 0; i < len(s.files) && o.Input == nil; i++ {
		info, err := os.Stat(s.files[i])
		if err != nil {
			return nil, nil, err
		}
		if info.Mode().IsRegular() {
			sizes = append(sizes, info.Size())
		}
	}
	first, err := cluster.First(g, sizes)
	if err == nil && !slices.Equal(sizes, first) {
		err = fmt.Errorf("%s is not the same on rank %d as on rank 0: every rank must see all the files, and each then reads its own part", path, g.Rank())
	}
	return s, sizes, err
}

func (s *fileSet) readShare(ctx context.Context, g *cluster.Group, sizes []int64) (*Data, error) {
	// Every rank takes the format and the columns from the first rows, as one machine does.
	if err := s.eachFrame(ctx, func(*parse.Frame, []string) error { return errEnough }); !errors.Is(err, errEnough) {
		return nil, err
	}
	pieces, err := s.deal(ctx, g, sizes)
	if err != nil {
		return nil, err
	}
	var held heldFrames
	if s.first.Binary {
		if err := held.expect(s.path, pieces.rows, len(s.first.Columns)); err != nil {
			return nil, err
		}
	}
	byPiece := make([][]*parse.Frame, len(pieces.own))
	for i, p := range pieces.own {
		if err := s.read(ctx, p, held.add); err != nil {
			return nil, err
		}
		byPiece[i], held.frames = held.frames, nil
	}
	if err := s.dropSummaries(g, pieces.own, byPiece, &held.notes); err != nil {
		return nil, err
	}
	notes, err := cluster.Gather(g, held.notes)
	if err != nil {
		return nil, err
	}
	held.frames = slices.Concat([]*parse.Frame{s.first}, slices.Concat(byPiece...))
	clear(byPiece)
	f := held.join()
	rows, err := g.Rows(f.Rows)
	if err != nil {
		return nil, err
	}
	d, err := s.options.newData(f, rows, append(s.notes(), unseen(slices.Concat(notes...), map[string]bool{})...))
	if err != nil {
		return nil, err
	}
	if err = d.agree(); err == nil && s.options.Precedent == nil {
		err = cmp.Or(d.findCodes(), d.agree())
	}
	return d, err
}

// errEnough ends a reading of which only the start is wanted.
var errEnough = errors.New("enough has been read")

// dropSummaries deals with the totals and averages of tables that the ranks have read in pieces, as one reader would have.
func (s *fileSet) dropSummaries(g *cluster.Group, pieces []piece, frames [][]*parse.Frame, notes *[]string) error {
	if s.options.Format != Table || !s.table.MaySumUp() {
		return nil
	}
	own := map[int]parse.Sums{} // by file
	for i, p := range pieces {
		if p.end > 0 && !p.endsFile() {
			own[p.file] = parse.SumsOf(frames[i], p.start == 0)
		}
	}
	all, err := cluster.Gather(g, own)
	for i := 0; i < len(pieces) && err == nil; i++ {
		p, above := pieces[i], parse.Sums{}
		for _, earlier := range all[:g.Rank()] {
			above = above.Then(earlier[p.file])
		}
		switch {
		case p.end == 0:
		case !p.endsFile():
			err = above.RefuseSummaries(frames[i])
		default:
			var kept heldFrames
			err = drain(parse.DropSummaries(parse.Each(frames[i]), above, p.file == len(s.files)-1), nil, kept.keep)
			frames[i], *notes = kept.frames, append(*notes, kept.notes...)
		}
	}
	return err
}

// agree gives every rank the same view of each column: whether it holds words, and its first fault.
func (d *Data) agree() error {
	type view struct {
		Words []bool
		Fault *cluster.Error
	}
	f := d.frame
	own := map[int]view{} // since most columns have nothing to say
	for j, c := range f.Columns {
		if c.Text {
			_, err := d.Numbers(j)
			own[j] = view{f.FirstWords(&f.Texts[c.Slot]), cluster.Pack(err)}
		} else if err := f.Faults[j].Err; err != nil {
			own[j] = view{Fault: cluster.Pack(err)}
		}
	}
	all, err := cluster.Gather(d.rows.Group, own)
	f.Faults, d.wordy = nil, make([]bool, len(f.Columns))
	for j := range f.Columns {
		var words []bool
		for _, views := range all {
			if words = append(words, views[j].Words...); views[j].Fault != nil {
				f.Fail(0, j, views[j].Fault.Unpack())
			}
		}
		d.wordy[j] = parse.MostlyWords(words)
	}
	return err
}

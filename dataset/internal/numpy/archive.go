package numpy

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// Archive is a .npz file.
type Archive struct {
	file    string
	members []*member
}

// member is an array of an archive.
type member struct {
	array
	name string
	err  error // of its header, which matters only if it is used
}

// OpenArchive reads the header of each array. Close the archive when done.
func OpenArchive(ctx context.Context, in *scan.Input) (*Archive, error) {
	const mostArrays = 4096 // each of which holds a buffer and a decompressor
	at := scan.Position{File: in.File}
	r, err := in.Seekable(ctx)
	if err != nil {
		return nil, err
	}
	z, err := zip.NewReader(r, r.Size())
	if err != nil {
		return nil, at.Errorf("the archive is damaged or truncated: %w", err)
	}
	if len(z.File) > mostArrays {
		return nil, at.Errorf("the archive has more than the limit of %d arrays: stack them into one", mostArrays)
	}
	a := &Archive{file: in.File}
	for _, f := range z.File {
		if name, ok := strings.CutSuffix(f.Name, ".npy"); ok {
			m := &member{name: name}
			m.err = m.open(f, fmt.Sprintf("%s: array %s", in.File, scan.Quote(name)))
			a.members = append(a.members, m)
		}
	}
	if a.members == nil {
		return nil, at.Errorf("the archive holds no NumPy array")
	}
	return a, ctx.Err()
}

func (m *member) open(f *zip.File, file string) error {
	r, err := f.Open()
	if m.in = (&scan.Input{Reader: bufio.NewReader(r), File: file}); err != nil {
		return scan.Damaged(file, err)
	}
	if m.header, err = readHeader(m.in, file); err != nil {
		return err
	}
	return m.checkSize(int64(min(f.UncompressedSize64, math.MaxInt64)) - m.length)
}

// Close removes any temporary files.
func (a *Archive) Close() {
	for _, m := range a.members {
		m.in.Close()
	}
}

func (m *member) rows() int {
	if len(m.shape) == 0 {
		return 0
	}
	return m.shape[0]
}

func (m *member) isMatrix() bool { return len(m.shape) > 1 && product(m.shape[1:]) > 1 || m.structured }

func (m *member) isTarget() bool { return datafile.IsTargetName(m.name) }

func (a *Archive) having(test func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(a.members), func(m *member) bool { return !test(m) })
}

func (a *Archive) find(name string) *member {
	if k := slices.IndexFunc(a.members, func(m *member) bool { return m.name == name }); k >= 0 {
		return a.members[k]
	}
	return nil
}

// Parts returns the named arrays, of which the first holds the features. Without names it chooses,
// and then passes over any target if labelled says that there is one elsewhere.
func (a *Archive) Parts(ctx context.Context, names []string, labelled bool) (parts []*parse.Part, err error) {
	var chosen []*member
	for _, name := range names {
		m := a.find(name)
		if m == nil || slices.Contains(chosen, m) {
			return nil, fmt.Errorf("%s: no array is called %q, or it is named twice (--arrays): there are %s", a.file, name, describe(a.members))
		}
		chosen = append(chosen, m)
	}
	if names == nil {
		if chosen, err = a.choose(labelled); err != nil {
			return nil, err
		}
	}
	areColumns := !slices.ContainsFunc(chosen, (*member).isMatrix) && len(chosen) > 1
	for i, m := range chosen {
		if m.err != nil {
			return nil, m.err
		}
		p, err := m.part(ctx, m.name)
		if err != nil {
			return nil, err
		}
		p.Named, p.Apart = p.Named || areColumns, i > 0 && !areColumns
		parts = append(parts, p)
	}
	if unread := a.having(func(m *member) bool { return !slices.Contains(chosen, m) }); len(unread) > 0 && names == nil {
		parts[0].Notes = []string{"arrays that are not read: " + describe(unread)}
	}
	return parts, nil
}

var isFeatureName = regexp.MustCompile(`^(?i)(x|data|features|embeddings?|vectors|inputs|images|arr_0)$`)

// choose returns the features, then the vectors that have a value for each of its rows, and last the target.
// An archive of vectors alone is a table, with one for each column.
func (a *Archive) choose(labelled bool) ([]*member, error) {
	if k := slices.IndexFunc(a.members, func(m *member) bool { return m.err != nil && !errors.Is(m.err, errPickled) }); k >= 0 {
		return nil, a.members[k].err
	}
	features := a.having(func(m *member) bool { return m.isMatrix() && !m.isTarget() })
	if named := a.having(func(m *member) bool {
		return isFeatureName.MatchString(m.name) && (m.isMatrix() || m.err != nil || len(features) == 0)
	}); len(named) == 1 {
		features = named
	}
	if len(features) == 0 {
		features = a.having(func(m *member) bool { return m.rows() > 0 && !m.isTarget() || len(a.members) == 1 })
		features = features[:min(len(features), 1)]
	}
	if len(features) != 1 {
		return nil, fmt.Errorf("%s: say which array holds the features, and then which the target (--arrays): there are %s", a.file, describe(a.members))
	}
	x := features[0]
	beside := a.having(func(m *member) bool {
		return m != x && m.rows() == x.rows() && m.err == nil && !m.isMatrix() && !m.isTarget()
	})
	targets := a.having(func(m *member) bool { return m != x && m.isTarget() && !labelled })
	if len(targets) > 1 { // such as y and labels, which may be the names of the classes
		targets = slices.DeleteFunc(targets, func(m *member) bool { return m.rows() != x.rows() })
	}
	return slices.Concat(features, beside, targets), nil
}

// describe lists the first few arrays with their shapes, for a message.
func describe(members []*member) string {
	const shown = 12
	var list []string
	for _, m := range members[:min(len(members), shown)] {
		list = append(list, fmt.Sprintf("%s %v", scan.Quote(m.name), m.shape))
	}
	if len(members) > shown {
		list = append(list, "…")
	}
	return strings.Join(list, ", ")
}

// all returns the values of a small array as text, whatever its shape.
func (m *member) all() (cells []string, err error) {
	const most = 64 // bytes
	if m.err != nil {
		return nil, m.err
	}
	raw, err := io.ReadAll(io.LimitReader(m.in, most))
	if err != nil || m.structured || m.fields[0].unreadable() != nil || len(raw)%m.size != 0 {
		return nil, m.errorf("%w", errSparse)
	}
	m.fields[0].toLittleEndian(raw)
	for value := range slices.Chunk(raw, m.size) {
		cells = append(cells, string(m.fields[0].appendText(nil, value)))
	}
	return cells, nil
}

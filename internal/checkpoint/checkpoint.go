// Package checkpoint keeps the state of a long job in a folder, so that the same job can resume from it.
//
// A job resumes by running again from its start. Each long step looks for its own state under
// a name, and goes on from there. State is in terms that hold for any number of ranks and any backend.
package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/points"
)

// magic begins every file. Its number changes whenever the meaning of some state does.
const magic = "MERCER CHECKPOINT 1\n"

const (
	suffix  = ".checkpoint"
	jobName = "job" // of the file that says whose the others are
)

// Store is the part of a folder that belongs to one step of a job. A nil Store keeps nothing, and is never due.
type Store struct {
	*folder
	prefix   string
	steps    int // that Next has handed out
	readOnly bool
}

type folder struct {
	path    string
	job     points.Hash // which marks every file, in case two jobs start at once and both take the folder for their own
	made    bool        // whether this run was the first to claim it
	started time.Time

	mu    sync.Mutex
	saved time.Time
	took  time.Duration // to save, the last time
}

// Open returns the store in a folder, which it makes if need be. One that holds another job is refused. It is collective.
func Open(g *cluster.Group, path string, job Job) (*Store, error) {
	s := &Store{folder: &folder{path: path, job: job.digest(), started: time.Now(), saved: time.Now()}}
	if g.Rank() == 0 {
		if err := s.claim(job); err != nil {
			return nil, err
		}
	}
	if _, err := cluster.First(g, true); err != nil { // so that no rank looks before the folder is made
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("rank %d does not see the folder for checkpoints, which all must share: %w", g.Rank(), err)
	}
	return s, nil
}

func (s *Store) claim(job Job) error {
	if err := os.MkdirAll(s.path, 0o700); err != nil {
		return fmt.Errorf("cannot make the folder for checkpoints: %w", err)
	}
	var earlier Job
	found, err := s.Load(jobName, &earlier)
	if err != nil {
		return err
	}
	if found {
		if difference := job.differs(earlier); difference != "" {
			return fmt.Errorf("%s holds the checkpoint of another job, %s: name another folder, or delete that one", s.path, difference)
		}
		return nil
	}
	entries, err := os.ReadDir(s.path)
	if slices.ContainsFunc(entries, isCheckpoint) {
		return fmt.Errorf("%s holds checkpoints, and has lost the file %s that says whose they are: name another folder, or delete that one", s.path, jobName+suffix)
	}
	s.made = true
	return cmp.Or(err, s.Save(jobName, job))
}

// Release gives up a folder that this run claimed and has saved nothing in, so that a job whose settings were refused can be corrected.
func (s *Store) Release() {
	if entries, _ := os.ReadDir(s.path); s.made && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isCheckpoint(e) && e.Name() != jobName+suffix }) {
		_ = os.Remove(s.file(jobName)) // or else the next job is refused, and told what to do
	}
}

func isCheckpoint(e fs.DirEntry) bool { return filepath.Ext(e.Name()) == suffix }

// Next returns the store of the next step. A job must take its steps in the same order every time, on any number of ranks.
func (s *Store) Next() *Store {
	if s == nil {
		return nil
	}
	s.steps++
	return s.Sub(strconv.Itoa(s.steps))
}

// Sub returns the store of a step that has a name.
func (s *Store) Sub(name string) *Store {
	if s == nil {
		return nil
	}
	return &Store{folder: s.folder, prefix: s.prefix + name + "-", readOnly: s.readOnly}
}

// WrittenBy returns s for state that all the ranks of g have. It saves on rank 0, and on the others is never due.
func (s *Store) WrittenBy(g *cluster.Group) *Store {
	if s == nil || g.Rank() == 0 {
		return s
	}
	return &Store{folder: s.folder, prefix: s.prefix, steps: s.steps, readOnly: true}
}

// Folder returns the path that [Open] was given, or "" for a nil Store.
func (s *Store) Folder() string {
	if s == nil {
		return ""
	}
	return s.path
}

// Due reports whether it is time to save, by this rank's clock. Saving then takes under a
// twentieth of a job's time, and a kill loses about a tenth of the work so far, or a minute of it.
func (s *Store) Due() bool {
	if s == nil || s.readOnly {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return Always || time.Since(s.saved) >= max(20*s.took, min(time.Since(s.started)/10, time.Minute), 100*time.Millisecond)
}

// Always makes every store due at all times, for tests.
var Always bool

// Save replaces the state that has this name, in one step. It is not collective, and may be called from any goroutine.
// The state is encoded by [gob]. Only its owner can read the file, which may tell much about the data.
func (s *Store) Save(name string, state any) error {
	if s == nil || s.readOnly {
		return nil
	}
	started, b := time.Now(), bytes.NewBufferString(magic)
	encoder := gob.NewEncoder(b)
	if err := cmp.Or(encoder.Encode(s.job), encoder.Encode(state)); err != nil {
		return err
	}
	content := binary.LittleEndian.AppendUint32(b.Bytes(), crc32.ChecksumIEEE(b.Bytes()))
	err := outfile.Write(outfile.File{Path: s.file(name), Kind: outfile.Checkpoint, Sources: outfile.Unknown, Content: outfile.Bytes(content)})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved, s.took = time.Now(), time.Since(started)
	return err
}

// Load sets state to what was saved under a name, and reports whether anything was. It is not collective.
func (s *Store) Load(name string, state any) (found bool, err error) {
	if s == nil {
		return false, nil
	}
	content, err := os.ReadFile(s.file(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	damaged := fmt.Errorf("%s is damaged, or from another release: delete it to do that part of the work again", s.file(name))
	end := len(content) - crc32.Size
	if end < len(magic) || !bytes.HasPrefix(content, []byte(magic)) || binary.LittleEndian.Uint32(content[end:]) != crc32.ChecksumIEEE(content[:end]) {
		return false, damaged
	}
	var owner points.Hash
	decoder := gob.NewDecoder(bytes.NewReader(content[len(magic):end]))
	if decoder.Decode(&owner) == nil && owner != s.job && name != jobName {
		return false, fmt.Errorf("%s is from another job that used the folder at the same time: give each job its own, and delete this one", s.file(name))
	}
	if decoder.Decode(state) != nil {
		return false, damaged
	}
	return true, nil
}

func (s *Store) file(name string) string { return filepath.Join(s.path, s.prefix+name+suffix) }

// Resume returns what rank 0 finds under a name, or nil. It is collective, unless s is nil.
func Resume[T any](g *cluster.Group, s *Store, name string) (*T, error) {
	if s == nil {
		return nil, nil
	}
	var saved struct {
		State T
		Found bool
	}
	var err error
	if g.Rank() == 0 {
		if saved.Found, err = s.Load(name, &saved.State); err != nil {
			return nil, err
		}
	}
	if saved, err = cluster.First(g, saved); err != nil || !saved.Found {
		return nil, err
	}
	return &saved.State, nil
}

type contextKey struct{}

// With returns a context that carries s down to the solvers, for a caller that has opened the folder for a larger job.
func With(ctx context.Context, s *Store) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns the store that ctx carries, or nil.
func From(ctx context.Context) *Store {
	s, _ := ctx.Value(contextKey{}).(*Store)
	return s
}

//go:build mpi

package mpi_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestABadRowGivesOneMessage(t *testing.T) {
	table := writeCSV(t, newRows(3000, 1))
	lines := strings.Split(string(must(os.ReadFile(table))(t)), "\n")
	lines[2499] += ",1,2"
	must(0, os.WriteFile(table, []byte(strings.Join(lines, "\n")), 0o600))(t)
	for _, settings := range []string{"krr --method nystrom", "svc"} {
		refuses(t, table+": line 2500", 4, fit("fit", table, settings, "-o", filepath.Join(t.TempDir(), "model"))...)
	}
}

func TestPipesAreRefusedAndAWrongSettingLeavesTheFolderFree(t *testing.T) {
	table, folder := writeCSV(t, newRows(30, 1)), t.TempDir()
	refuses(t, "is a pipe", 2, fit("cv", table, "krr", "--weights", "/dev/null")...)
	refuses(t, "is a pipe", 2, mercer, "predict", "/dev/null", table)
	refuses(t, "--folds", 2, fit("cv", table, "krr", "--checkpoint", folder, "--folds", "400")...)
	run(t, 2, fit("cv", table, "krr", "--checkpoint", folder)...)
}

// ranksOf returns the processes of mercer that were given some argument, which only this test knows.
func ranksOf(t *testing.T, argument string) (pids []int) {
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline"))(t) {
		line, _ := os.ReadFile(file) // the process may have gone
		if args := strings.Split(string(line), "\x00"); args[0] == mercer && slices.Contains(args, argument) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(file))))(t))
		}
	}
	return pids
}

// hasState reports whether a folder has a file with some word in its name, and more than a heading in it.
func hasState(t *testing.T, folder, word string) bool {
	return slices.ContainsFunc(must(filepath.Glob(filepath.Join(folder, "*"+word+"*.checkpoint")))(t), func(file string) bool {
		return must(os.Stat(file))(t).Size() > 1000
	})
}

// interrupt starts a job with a checkpoint, and calls end once that has the named state. The job must then fail, and leave no rank.
func interrupt(t *testing.T, ranks int, args []string, folder, state string, end func(j *job, ranks []int) error) {
	t.Helper()
	j := start(t, ranks, args...)
	for deadline := time.Now().Add(time.Minute); !hasState(t, folder, state); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%v saved nothing: %v\n%s", j.Args, j.Wait(), &j.err)
		}
	}
	must(0, end(j, ranksOf(t, folder)))(t)
	deadline := time.Now().Add(10 * time.Second)
	_ = j.Wait() // whose status is the launcher's choice
	for ranksOf(t, folder) != nil && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	if time.Now().After(deadline) {
		t.Errorf("%v outlived its end by ten seconds:\n%s", j.Args, &j.err)
	}
}

func TestAKilledJobEndsAndResumes(t *testing.T) {
	signalLast := func(s syscall.Signal) func(*job, []int) error {
		return func(_ *job, ranks []int) error { return syscall.Kill(ranks[len(ranks)-1], s) }
	}
	controlC := func(j *job, _ []int) error { return j.Process.Signal(os.Interrupt) }
	for _, c := range []struct {
		command, settings, state string
		rows                     int
		end                      func(*job, []int) error
		first, second            int // ranks
		tolerance                float64
	}{
		{"fit", "krr --method nystrom --centers 500 --lambda 1e-4 --kernel rbf(gamma=4) --tol 1e-8", "cg", 100000, signalLast(syscall.SIGKILL), 3, 2, 1e-5},
		{"fit", "krr --method cg --kernel rbf(gamma=30)", "cg", 8000, controlC, 2, 0, 1e-6},
		{"fit", "svr --c 3 --tol 1e-6", "svm", 15000, signalLast(syscall.SIGTERM), 2, 3, 1e-4},
		{"tune", "svc", "trial", 1000, signalLast(syscall.SIGKILL), 0, 2, 1e-2},
	} {
		t.Run(c.command+" "+c.settings, func(t *testing.T) {
			table, model, folder := writeCSV(t, newRows(c.rows, 1)), filepath.Join(t.TempDir(), "model"), t.TempDir()
			run(t, 0, fit(c.command, table, c.settings, "-o", model)...)
			earlier, want := must(os.ReadFile(model))(t), answers(t, model)
			args := fit(c.command, table, c.settings, "-o", model, "--checkpoint", folder)
			interrupt(t, c.first, args, folder, c.state, c.end)
			if left := must(os.ReadDir(filepath.Dir(model)))(t); len(left) != 1 || !bytes.Equal(must(os.ReadFile(model))(t), earlier) {
				t.Fatalf("the earlier model was not left as it was: %v", left)
			}
			refuses(t, "another job", 2, append(args, "--seed", "5")...)
			if must(0, os.Remove(model))(t); c.second == 0 {
				args[0] = plainMercer
			}
			run(t, c.second, args...)
			agree(t, fmt.Sprint("resumed on ", c.second, " ranks"), answers(t, model), want, c.tolerance)
		})
	}
}

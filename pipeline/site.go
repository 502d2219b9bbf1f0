package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// together returns the result of work on every rank of the recipe's cluster, or on all of them the error of the first that fails.
func together[T any](ctx context.Context, r Recipe, work func(context.Context) (T, error)) (T, error) {
	return cluster.RunFor(ctx, cluster.Of(r.Options.Cluster), failed, work)
}

// resumable is [together] for an operation that keeps its state in the recipe's Checkpoint. how has its settings, beside the recipe's.
//
// The solvers would know their job by the scaled rows, whose rounding depends on the number of ranks. So the folder is claimed here, by the raw ones.
func resumable[T any](ctx context.Context, p *Problem, operation string, how any, work func(context.Context) (T, error)) (T, error) {
	return together(ctx, p.recipe, func(ctx context.Context) (none T, err error) {
		o := p.recipe.Options
		if o.Checkpoint == "" || checkpoint.From(ctx) != nil { // or a larger job has opened it
			return work(ctx)
		}
		job := checkpoint.Job{Settings: p.spellSettings(operation, how)}
		if job.Data, err = p.digest(ctx); err != nil {
			return none, err
		}
		store, err := checkpoint.Open(cluster.Of(o.Cluster), o.Checkpoint, job)
		if err != nil {
			return none, err
		}
		result, err := work(checkpoint.With(ctx, store))
		if _, refused := errors.AsType[*solvers.SettingError](err); refused {
			store.Release()
		}
		return result, err
	})
}

// spellSettings returns what bears on an operation's answer, but for the data.
func (p *Problem) spellSettings(operation string, how any) map[string]string {
	r, settings := p.recipe, map[string]string{}
	// These say where the data came from, which may have moved. The digest has what they gave.
	r.Reading, r.Weights, r.Groups, r.NoiseColumn = dataset.ReadOptions{}, "", "", ""
	for name, value := range checkpoint.Settings(operation, r) {
		settings[strings.TrimPrefix(name, "options ")] = value
	}
	maps.Copy(settings, checkpoint.Settings(operation, how))
	settings["command"] = operation // which sorts before the settings of a search, and so is named first
	if r.Scale == None && !p.textbook {
		settings["scale"] = string(Auto)
	}
	if r.Threshold != nil { // which may be 0
		settings["threshold value"] = fmt.Sprint(r.Threshold.Value)
	}
	return settings
}

// digest returns that of the rows as they were read, however they are shared out.
func (p *Problem) digest(ctx context.Context) (uint64, error) {
	x := p.in.set
	if x == nil {
		x = p.in.numbers
	}
	numbers := append(p.allTargets(), p.weights, p.noise)
	own, err := points.Digest(ctx, x, p.share.Lo, func(h points.Hash, i int) points.Hash {
		for _, cells := range p.in.categories {
			h = h.Text(cells[i])
		}
		for k, column := range numbers {
			if column != nil {
				h = h.Ints(k).Floats(column[i])
			}
		}
		for k, column := range [][]int{p.labels, p.groups} {
			if column != nil {
				h = h.Ints(k, column[i])
			}
		}
		return h
	})
	if err != nil {
		return 0, err
	}
	parts, err := cluster.Concat(p.share.Group, []points.Hash{own})
	var sum points.Hash
	for _, part := range parts {
		sum += part
	}
	// The same cells make other features under other names, with other spellings kept apart, or as wider vectors.
	words := slices.Clone(p.classes.words)
	for _, f := range p.features {
		words = append(append(words, f.name, strconv.Itoa(len(f.categories.words))), f.categories.words...)
	}
	sum = sum.Ints(p.layout.width)
	for _, word := range words {
		sum = sum.Text(word)
	}
	return uint64(sum), err
}

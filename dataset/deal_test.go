package dataset

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
)

func TestRanksSeekInPlainTextUnlessACutFallsWithinACell(t *testing.T) {
	for row, seeks := range map[string]bool{
		"1,x\n": true, "1,\"x\"\n": true, "1 2:3\n": true, "1,\"" + strings.Repeat("x\n", 40) + "\"\n": false,
	} {
		path := filepath.Join(t.TempDir(), "data")
		if err := os.WriteFile(path, []byte(strings.Repeat(row, 301)), 0o600); err != nil {
			t.Fatal(err)
		}
		hands, err := clustertest.Run(t.Context(), 3, func(ctx context.Context, g *cluster.Group) (hand, error) {
			s, sizes, err := new(ReadOptions).listAlike(g, path)
			if err == nil {
				err = s.eachFrame(ctx, func(*parse.Frame, []string) error { return nil })
			}
			if err != nil {
				return hand{}, err
			}
			return s.deal(ctx, g, sizes)
		})
		for _, h := range hands {
			if err != nil || len(h.own) != 1 || h.own[0].end > 0 != seeks {
				t.Errorf("rows of %.9q are dealt as %+v, with the error %v", row, h, err)
			}
		}
	}
}

// Data prints flowers.csv, the synthetic table that the manual's examples use.
// Nothing in it was measured: every value is drawn from a seeded generator.
//
//	go run ./examples/data > examples/data/flowers.csv
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

const (
	rows        = 300
	missingRate = 0.02
)

func main() { fmt.Print(table()) }

// table places three varieties on the arms of a spiral in the plane of petal
// and stem length, so that no straight line parts them.
func table() string {
	varieties := []string{"amber", "blush", "coral"}
	soils := []string{"clay", "loam", "sand"}
	rng := rand.New(rand.NewPCG(1, 0))

	var b strings.Builder
	b.WriteString("# Synthetic data, printed by: go run ./examples/data\n")
	b.WriteString("petal_mm,stem_cm,soil,bloom_days,variety\n")
	for i := range rows {
		arm, radius := i%len(varieties), 0.2+0.8*rng.Float64()
		angle := 2*math.Pi*float64(arm)/3 + 3.5*radius + 0.3*rng.NormFloat64()
		petal, stem := 40+20*radius*math.Cos(angle), 55+35*radius*math.Sin(angle)
		soil := rng.IntN(len(soils))
		days := fmt.Sprintf("%.0f", 30+9*math.Sin(petal/6)+0.2*stem+2*float64(soil)+1.5*rng.NormFloat64())
		soilName := soils[soil]
		if rng.Float64() < missingRate {
			soilName = ""
		}
		fmt.Fprintf(&b, "%.1f,%.1f,%s,%s,%s\n", petal, stem, soilName, days, varieties[arm])
	}
	return b.String()
}

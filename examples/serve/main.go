// Serve tunes a classifier on a table whose last column is the class, and then
// answers over HTTP for one JSON record at a time. It uses only the public API.
//
//	go run ./examples/serve examples/data/flowers.csv
//	curl localhost:8080 -d '{"petal_mm": 40.5, "stem_cm": 32, "soil": "loam"}'
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/mercer-go/mercer/pipeline"
)

const maxRecordBytes = 1 << 20

func main() {
	address := flag.String("listen", "localhost:8080", "the address to serve on")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: serve [-listen ADDRESS] TABLE")
	}
	// A real service would tune once, call Save, and start from pipeline.Load.
	tuning, err := tune(context.Background(), flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("chose %v, with a held-out accuracy of %.3f; serving on %s", tuning.Best.Settings, tuning.Best.Score, *address)
	server := http.Server{Addr: *address, Handler: classify(tuning.Model), ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// tune searches the default grid of C and γ by five-fold cross-validation.
func tune(ctx context.Context, path string) (*pipeline.Tuning, error) {
	problem, err := pipeline.Recipe{Solver: pipeline.SVC, Probability: true}.Read(ctx, path)
	if err != nil {
		return nil, err
	}
	return problem.Tune(ctx, pipeline.Search{})
}

type reply struct {
	Label         string             `json:"label"`
	Probabilities map[string]float64 `json:"probabilities"`
	// The features that the model could not take as they were.
	Filled []string `json:"filled,omitempty"`
	Unseen []string `json:"unseen,omitempty"`
}

// classify needs no lock, since a model never changes.
func classify(model *pipeline.Model) http.HandlerFunc {
	classes := model.Info().Classes
	return func(w http.ResponseWriter, r *http.Request) {
		var record pipeline.Record
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRecordBytes)).Decode(&record); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer, err := model.Predict(r.Context(), record, pipeline.Probabilities)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out := reply{Label: answer.Label, Probabilities: map[string]float64{}, Filled: answer.Filled, Unseen: answer.Unseen}
		for i, class := range classes {
			out.Probabilities[class] = answer.Probabilities[i]
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(out); err != nil {
			log.Print(err)
		}
	}
}

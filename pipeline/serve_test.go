package pipeline_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"

	"github.com/mercer-go/mercer/pipeline"
)

// handler is all that a service needs: a JSON object in, and an answer out.
func handler(model *pipeline.Model, details ...pipeline.Detail) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var record pipeline.Record
		if err := json.NewDecoder(r.Body).Decode(&record); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer, err := model.Predict(r.Context(), record, details...)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func TestServingUnderConcurrentLoad(t *testing.T) {
	const clients = 16
	records := flowerRecords()
	for _, test := range everySolver {
		t.Run(string(test.recipe.Solver), func(t *testing.T) {
			fitted := fitFlowers(t, test.recipe)
			want := must(predictText(t, fitted, string(must(os.ReadFile(flowers))), test.details...)).Answers
			// A model just loaded has nothing cached, so the first requests race to prepare it.
			server := httptest.NewServer(handler(must(pipeline.Read(bytes.NewReader(written(fitted)))), test.details...))
			defer server.Close()
			post := func(r pipeline.Record) (answer pipeline.Answer, status int) {
				response := must(server.Client().Post(server.URL, "application/json", bytes.NewReader(must(json.Marshal(r)))))
				defer response.Body.Close()
				if response.StatusCode == http.StatusOK {
					must(0, json.NewDecoder(response.Body).Decode(&answer))
				}
				return answer, response.StatusCode
			}
			var group sync.WaitGroup
			for client := range clients {
				group.Go(func() {
					for i := client; i < len(records); i += clients {
						got, _ := post(records[i])
						wantAnswer(t, got, want[i])
					}
					if _, status := post(pipeline.Record{"petal_mm": "long"}); status != http.StatusUnprocessableEntity {
						t.Errorf("a bad record got status %d", status)
					}
				})
			}
			group.Wait()
		})
	}
}

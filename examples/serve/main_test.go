package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestServe(t *testing.T) {
	tuning, err := tune(t.Context(), "../data/flowers.csv")
	if err != nil {
		t.Fatal(err)
	}
	handler := classify(tuning.Model)
	post := func(body string) (int, string) {
		response := httptest.NewRecorder()
		handler(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		return response.Code, response.Body.String()
	}

	t.Run("the tour's record", func(t *testing.T) {
		_, body := post(`{"petal_mm": 40.5, "stem_cm": 32, "soil": "loam"}`)
		var got reply
		if err := json.Unmarshal([]byte(body), &got); err != nil || got.Label != "blush" || got.Probabilities["blush"] < 0.5 {
			t.Errorf("got %s, error %v", body, err)
		}
	})

	t.Run("bad records", func(t *testing.T) {
		for record, want := range map[string]string{
			`{"petal_mm":`:                        "EOF",
			`{"petal": 40}`:                       `"petal"`,
			`{"petal_mm": "long"}`:                "not a number",
			strings.Repeat(" ", maxRecordBytes+1): "too large",
		} {
			if code, body := post(record); code != http.StatusBadRequest || !strings.Contains(body, want) {
				t.Errorf("%.20q: status %d with %q, want 400 with %q", record, code, body, want)
			}
		}
	})

	t.Run("answers under load are those given alone", func(t *testing.T) {
		alone := map[string]string{}
		for i := range 50 {
			record := fmt.Sprintf(`{"petal_mm": %d, "stem_cm": %d}`, 20+i, 85-i)
			_, alone[record] = post(record)
		}
		var clients sync.WaitGroup
		for range 32 {
			clients.Go(func() {
				for record, want := range alone {
					if code, got := post(record); code != http.StatusOK || got != want {
						t.Errorf("%s: status %d with %s, want %s", record, code, got, want)
						return
					}
				}
			})
		}
		clients.Wait()
	})
}

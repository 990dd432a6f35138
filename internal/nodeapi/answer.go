package nodeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/imgctl/imgctl/internal/pki"
)

const (
	// maxAnswer is small for a call that workers serve: a control plane gathers all their answers.
	maxAnswer             = 64 << 10
	maxControlPlaneAnswer = 32 << 20
)

// fetch returns an answer in which no string can steer a terminal or start a line.
func fetch[T any](ctx context.Context, c *Client, r request) (T, error) {
	return fetchWith[T](ctx, c, r, printableJSON)
}

// fetchRaw returns an answer as it came, for PEM and settings. Whoever shows any of it must filter that.
func fetchRaw[T any](ctx context.Context, c *Client, r request) (T, error) {
	return fetchWith[T](ctx, c, r, func(data []byte) []byte { return data })
}

func fetchWith[T any](ctx context.Context, c *Client, r request, filter func([]byte) []byte) (answer T, err error) {
	limit := maxControlPlaneAnswer
	if r.anyNode {
		limit = max(maxAnswer, r.limit)
	}
	err = c.do(ctx, r, func(resp *http.Response, _ pki.Identity) error {
		answer, err = decode[T](resp.Body, limit, filter)
		return err
	})
	return answer, err
}

func decode[T any](body io.Reader, limit int, filter func([]byte) []byte) (T, error) {
	var answer, none T
	data, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if err != nil {
		return none, transportError(err)
	}
	if len(data) > limit {
		return none, fmt.Errorf("its answer is longer than %d bytes", limit)
	}
	if err := json.Unmarshal(filter(data), &answer); err != nil {
		return none, fmt.Errorf("read its answer: %w", err)
	}
	return answer, nil
}

func readRefusal(resp *http.Response) error {
	refusal, err := decode[Error](resp.Body, maxAnswer, printableJSON)
	if err != nil || refusal.Message == "" {
		return Errorf(CodeInternal, "it answers HTTP %d without a reason", resp.StatusCode)
	}
	return &refusal
}

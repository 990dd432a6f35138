package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// call is one request, and the writer of its answer.
type call struct {
	w       http.ResponseWriter
	request *http.Request
	caller  nodeapi.Caller
	body    []byte
	// streaming says that a status has been sent, so that only a trailer can tell of a failure.
	streaming bool
	// uploading says that the caller has been asked for a long body, and has not sent all of it.
	uploading bool
}

var httpStatus = map[nodeapi.Code]int{
	nodeapi.CodeInvalid:        http.StatusBadRequest,
	nodeapi.CodeClock:          http.StatusBadRequest,
	nodeapi.CodeForbidden:      http.StatusForbidden,
	nodeapi.CodeRevoked:        http.StatusForbidden,
	nodeapi.CodeNotFound:       http.StatusNotFound,
	nodeapi.CodeUnknownMachine: http.StatusNotFound,
	nodeapi.CodeConflict:       http.StatusConflict,
	nodeapi.CodeRemoved:        http.StatusGone,
	nodeapi.CodeBusy:           http.StatusTooManyRequests,
	nodeapi.CodeNotReady:       http.StatusServiceUnavailable,
}

// withBody makes a route's function of one that takes the decoded request.
func withBody[T any](serve func(context.Context, *call, T) error) func(context.Context, *call) error {
	return func(ctx context.Context, c *call) error {
		var body T
		if err := json.Unmarshal(c.body, &body); err != nil {
			return nodeapi.Errorf(nodeapi.CodeInvalid, "the request is not valid: %v", err)
		}
		return serve(ctx, c, body)
	}
}

func reply[T any](c *call, body T) error {
	send(c, http.StatusOK, body)
	return nil
}

func send[T any](c *call, status int, body T) {
	c.renewDeadline()
	c.w.Header().Set("Content-Type", "application/json")
	var text bytes.Buffer
	_ = json.NewEncoder(&text).Encode(body) // The caller reports an empty answer.
	// With a length, the answer is whole before the call ends.
	c.w.Header().Set("Content-Length", strconv.Itoa(text.Len()))
	c.w.WriteHeader(status)
	_, _ = text.WriteTo(c.w) // The caller has gone.
	c.linger()
}

func (c *call) fail(err error) {
	failure := nodeapi.Error{Code: cmp.Or(nodeapi.CodeOf(err), nodeapi.CodeInternal), Message: host.Redact(err.Error())}
	if c.streaming {
		c.renewDeadline()
		c.w.Header().Set(http.TrailerPrefix+nodeapi.FailureTrailer, host.Excerpt(failure.Message))
		return
	}
	send(c, cmp.Or(httpStatus[failure.Code], http.StatusInternalServerError), failure)
}

// turnAway refuses a call that has had no effect. The header tells the client that it may repeat it.
func (c *call) turnAway() error {
	c.w.Header().Set("Retry-After", "1")
	return nodeapi.Errorf(nodeapi.CodeBusy, "this node has too many calls of this kind; try again shortly")
}

// renewDeadline keeps a caller that does not read from holding its place in a lane.
func (c *call) renewDeadline() {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // The write fails too.
}

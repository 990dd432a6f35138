// Package fetch downloads files whose size and digest are known, with retries.
package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	tries = 4
	// stallLimit ends a download that delivers nothing, however long a slow one may take.
	stallLimit = time.Minute
)

// Errors that no retry cures.
var (
	ErrNotFound = errors.New("not found")
	ErrMismatch = errors.New("digest mismatch")
)

// File says what to download.
type File struct {
	URL string
	// Size is exact when SHA256 is set, and otherwise a limit.
	Size   int64
	SHA256 string
}

// Client downloads files. It honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY in either case.
type Client struct {
	// FirstRetry is the wait before the second try. Zero means half a second.
	FirstRetry time.Duration
}

// Download writes the file to path, and tells advance of the bytes that arrive or are taken back.
func (c Client) Download(ctx context.Context, file File, path string, advance func(int64)) error {
	address, err := url.Parse(file.URL)
	if err != nil {
		return errors.New("the download address is not a URL")
	}
	waits := backoff.NewExponentialBackOff()
	if c.FirstRetry > 0 {
		waits.InitialInterval = c.FirstRetry
	}
	_, err = backoff.Retry(ctx, func() (int64, error) {
		size, err := download(ctx, file, path, advance)
		if err != nil {
			advance(-size)
		}
		if _, local := errors.AsType[*fs.PathError](err); local {
			err = backoff.Permanent(err)
		}
		return size, err
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(tries), backoff.WithMaxElapsedTime(0))
	if err != nil {
		address.User = nil // A token may stand in the place of the name.
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}

func download(ctx context.Context, file File, path string, advance func(int64)) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("no data for %s", stallLimit)) })
	defer stall.Stop()

	body, err := open(ctx, file.URL)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	out, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	hash := sha256.New()
	arrived := writerFunc(func(n int) {
		stall.Reset(stallLimit)
		advance(int64(n))
	})
	size, err := io.Copy(io.MultiWriter(out, hash, arrived), io.LimitReader(body, file.Size+1))
	if err := errors.Join(err, out.Close()); err != nil {
		return size, err
	}
	if size > file.Size {
		return size, backoff.Permanent(fmt.Errorf("%w: longer than the expected %d bytes", ErrMismatch, file.Size))
	}
	if got := hex.EncodeToString(hash.Sum(nil)); file.SHA256 != "" && got != file.SHA256 {
		return size, backoff.Permanent(fmt.Errorf("%w: expected sha256 %s, got %s", ErrMismatch, file.SHA256, got))
	}
	return size, nil
}

func open(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	// Go would otherwise unpack a file that a server marks as gzip, and change its digest.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The wrapper only repeats the address.
	}
	status := response.StatusCode
	if status == http.StatusOK {
		return response.Body, nil
	}
	_ = response.Body.Close()
	refusal := fmt.Errorf("the server answered %s", response.Status)
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return nil, backoff.Permanent(ErrNotFound)
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return nil, refusal
	}
	return nil, backoff.Permanent(refusal)
}

type writerFunc func(n int)

func (f writerFunc) Write(p []byte) (int, error) {
	f(len(p))
	return len(p), nil
}

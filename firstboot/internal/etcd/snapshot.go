package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Snapshot writes the member's database to w, followed by its SHA-256, which is the form that
// `etcdutl snapshot restore` takes. After an error, what was written must be thrown away.
func (c *Client) Snapshot(ctx context.Context, w io.Writer) error {
	body, err := c.open(ctx, http.MethodPost, "/v3/maintenance/snapshot", []byte("{}"))
	if err == nil {
		defer body.Close()
		err = copySnapshot(w, json.NewDecoder(body))
	}
	if err != nil {
		return fmt.Errorf("take a snapshot of etcd: %w", err)
	}
	return nil
}

func copySnapshot(w io.Writer, stream *json.Decoder) error {
	digest := sha256.New()
	// The last message is the checksum, so each is hashed only when another follows.
	var last []byte
	for {
		var message struct {
			Result struct{ Blob []byte }
			Error  *struct{ Message string }
		}
		err := stream.Decode(&message)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if message.Error != nil {
			return errors.New(message.Error.Message)
		}
		digest.Write(last)
		last = message.Result.Blob
		if _, err := w.Write(last); err != nil {
			return err
		}
	}
	if !bytes.Equal(digest.Sum(nil), last) {
		return errors.New("it does not end with its checksum, so it was cut short or damaged; try again")
	}
	return nil
}

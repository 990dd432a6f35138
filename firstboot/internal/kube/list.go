package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// FromCache is the query that has the API server answer from its memory, which may lag behind etcd.
const FromCache = "resourceVersion=0"

// Each reads the list at path an item at a time: the Nodes of a large cluster run to many megabytes.
func Each[T any](ctx context.Context, c *Client, path string, visit func(T)) error {
	return each(ctx, c, path, "application/json", visit)
}

// EachMetadata is Each for a caller that needs only the metadata, so that only that travels.
func EachMetadata(ctx context.Context, c *Client, path string, visit func(Metadata)) error {
	const accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	return each(ctx, c, path, accept, func(o Object) { visit(o.Metadata) })
}

func each[T any](ctx context.Context, c *Client, path, accept string, visit func(T)) error {
	return c.stream(ctx, http.MethodGet, path, http.Header{"Accept": {accept}}, nil, func(answer io.Reader) error {
		if err := decodeList(json.NewDecoder(answer), visit); err != nil {
			return fmt.Errorf("read the list %s: %w", path, err)
		}
		// A connection is used again only if its answer was read to the end.
		_, err := io.Copy(io.Discard, answer)
		return err
	})
}

func decodeList[T any](decoder *json.Decoder, visit func(T)) error {
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			err = decodeItems(decoder, visit)
		} else {
			err = decoder.Decode(&json.RawMessage{})
		}
		if err != nil {
			return err
		}
	}
	// Without its closing brace, the list was cut short.
	_, err := decoder.Token()
	return err
}

func decodeItems[T any](decoder *json.Decoder, visit func(T)) error {
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	}
	for decoder.More() {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		visit(item)
	}
	_, err := decoder.Token()
	return err
}

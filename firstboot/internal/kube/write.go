package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
)

// Create adds an object to the collection at path. It returns ErrConflict if the name is taken.
func Create[T any](ctx context.Context, c *Client, path string, object T) error {
	return send(ctx, c, http.MethodPost, path, object)
}

// Replace overwrites the object at path. It returns ErrConflict unless that is still at the
// ResourceVersion that object names.
func Replace[T any](ctx context.Context, c *Client, path string, object T) error {
	return send(ctx, c, http.MethodPut, path, object)
}

// Preconditions keep a deletion from hitting another object than the one that was read.
type Preconditions struct {
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

type deleteOptions struct {
	Preconditions Preconditions `json:"preconditions"`
}

// DeleteIf removes the object at path, if it is there. It returns ErrConflict if that does not match.
func (c *Client) DeleteIf(ctx context.Context, path string, match Preconditions) error {
	if err := send(ctx, c, http.MethodDelete, path, deleteOptions{match}); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

func send[T any](ctx context.Context, c *Client, method, path string, object T) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	_, err = c.call(ctx, method, path, "application/json", body)
	return err
}

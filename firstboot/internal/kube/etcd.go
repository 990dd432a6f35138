package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

type etcdMember struct {
	ID       string   `json:"ID"`
	PeerURLs []string `json:"peerURLs"`
}

// MoveEtcdMember sets the peer URL of a lone etcd member, through the JSON gateway that c leads to.
// It returns ErrNotFound if that is turned off.
func MoveEtcdMember(ctx context.Context, c *Client, peerURL string) error {
	data, err := c.call(ctx, http.MethodPost, "/v3/cluster/member/list", "application/json", []byte("{}"))
	if err != nil {
		return err
	}
	var list struct {
		Members []etcdMember `json:"members"`
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	if len(list.Members) != 1 {
		return fmt.Errorf("etcd has %d members, and only a lone one may move; remove the others with etcdctl", len(list.Members))
	}
	moved := etcdMember{ID: list.Members[0].ID, PeerURLs: []string{peerURL}}
	if slices.Equal(list.Members[0].PeerURLs, moved.PeerURLs) {
		return nil
	}
	if data, err = json.Marshal(moved); err != nil {
		return err
	}
	_, err = c.call(ctx, http.MethodPost, "/v3/cluster/member/update", "application/json", data)
	return err
}

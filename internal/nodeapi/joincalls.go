package nodeapi

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/imgctl/imgctl/internal/pki"
)

// Ask returns a machine's answer to this very question, and the ID of the key that signed it. The
// answer's Role is the one that the machine's certificate proves. An empty Nonce is filled in.
func (c *Client) Ask(ctx context.Context, question Question) (answer Answer, machineID string, err error) {
	if question.Nonce == "" {
		question.Nonce = rand.Text()
	}
	r := request{method: http.MethodPost, path: PeerPath, timeout: QuickTimeout, anyNode: true, body: plain(question)}
	err = c.do(ctx, r, func(resp *http.Response, node pki.Identity) error {
		envelope, err := decode[Signed](resp.Body, maxAnswer, printableJSON)
		if err != nil {
			return err
		}
		if _, machineID, err = Open[Answer](envelope, PeerPath); err != nil {
			return err
		}
		if err := json.Unmarshal(printableJSON(envelope.Body), &answer); err != nil {
			return err
		}
		if answer.Nonce != question.Nonce {
			return errors.New("its answer is to another question")
		}
		answer.Role = string(node.Role)
		return nil
	})
	if err != nil {
		return Answer{}, "", err
	}
	return answer, machineID, nil
}

// Join asks a control plane for a name in the cluster.
func (c *Client) Join(ctx context.Context, join JoinRequest) (Admission, error) {
	return fetchRaw[Admission](ctx, c, machineRequest(c, JoinPath, join))
}

// CatchUp asks a control plane for the settings and the image that a joiner should have.
func (c *Client) CatchUp(ctx context.Context, ask CatchUpRequest) (CatchUp, error) {
	return fetchRaw[CatchUp](ctx, c, request{method: http.MethodPost, path: CatchUpPath, timeout: CallTimeout, body: plain(ask)})
}

// Etcd asks a control plane for the next step towards a vote in etcd.
func (c *Client) Etcd(ctx context.Context, etcd EtcdRequest) (EtcdSeat, error) {
	return fetch[EtcdSeat](ctx, c, machineRequest(c, EtcdPath, etcd))
}

// Sync asks a control plane for the cluster's news.
func (c *Client) Sync(ctx context.Context, sync SyncRequest) (Sync, error) {
	return fetch[Sync](ctx, c, machineRequest(c, SyncPath, sync))
}

func machineRequest[T any](c *Client, path string, body T) request {
	return request{method: http.MethodPost, path: path, timeout: CallTimeout, body: signed(c.machine, path, body)}
}

package firstboot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/hostsetup"
	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const provideConfig = "Make a config with `imgctl ignition`, and boot a fresh copy of the image with it as its Ignition config or user data."

// inputs is what the daemon cannot start without.
type inputs struct {
	config     nodeconfig.Config
	secrets    nodeconfig.Secrets
	credential pki.Credential
	image      imagemeta.Image
	store      *state.Store
	member     *member.Member
}

// awaitInputs keeps saying what is wrong with the inputs until they load, or ctx ends.
func awaitInputs(ctx context.Context, root host.Root, say func(string)) (inputs, bool) {
	for {
		in, err := loadInputs(root)
		if err == nil {
			return in, true
		}
		say(err.Error())
		if sequence.Sleep(ctx, sequence.RemindEvery) != nil {
			return inputs{}, false
		}
	}
}

func loadInputs(root host.Root) (in inputs, err error) {
	if err := in.loadConfig(root); err != nil {
		return in, err
	}
	if in.secrets, err = hostsetup.ReadSecrets(root); err != nil {
		return in, fmt.Errorf("this node's config is bad: %w", err)
	}
	if err := in.loadCredential(root); err != nil {
		return in, fmt.Errorf("this node's config is bad: its credential cannot be used: %w\n%s", err, provideConfig)
	}
	if err := root.ReadJSON(imagemeta.ImagePath, &in.image); err != nil {
		return in, fmt.Errorf("the image does not describe itself in %s: %w; build it again", imagemeta.ImagePath, err)
	}
	if in.store, err = state.Open(root); err != nil {
		return in, err
	}
	in.member, err = member.Open(member.Options{Root: root, Store: in.store, Config: in.config, Credential: in.credential, Resolve: host.Linux{}.Resolve})
	return in, err
}

func (in *inputs) loadConfig(root host.Root) error {
	if problem, err := root.ReadFile(nodeconfig.ProblemPath); err == nil {
		return errors.New("this node's config was not applied:\n" + strings.TrimSpace(string(problem)))
	}
	data, err := root.ReadFile(nodeconfig.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("this node has no config: %s is missing\n%s", nodeconfig.Path, provideConfig)
	}
	if err == nil {
		in.config, err = nodeconfig.Parse(data)
	}
	if err != nil {
		return fmt.Errorf("this node's config is bad: %s: %w", nodeconfig.Path, err)
	}
	return nil
}

func (in *inputs) loadCredential(root host.Root) error {
	ca, caErr := root.ReadFile(nodeconfig.CAPath)
	cert, certErr := root.ReadFile(nodeconfig.CertPath)
	key, keyErr := root.ReadFile(nodeconfig.KeyPath)
	err := errors.Join(caErr, certErr, keyErr)
	if err != nil {
		return err
	}
	if in.credential, err = pki.LoadCredential(ca, cert, key); err != nil {
		return err
	}
	if id := in.credential.Identity(); id.Cluster != in.config.Cluster || string(id.Role) != string(in.config.Role) {
		return fmt.Errorf("it is for a %s of %s, but the node is a %s of %s", id.Role, id.Cluster, in.config.Role, in.config.Cluster)
	}
	return nil
}

// Package tpm seals a secret to a machine's TPM 2.0, for its initrd alone.
package tpm

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/google/go-tpm/tpm2"
	"github.com/google/go-tpm/tpm2/transport"
)

// DevicePath is the kernel's resource manager, which only a TPM 2.0 has.
const DevicePath = "/dev/tpmrm0"

const (
	// secureBootPCR holds Secure Boot's state, its keys and the one that signed the image. An upgrade changes none.
	secureBootPCR = 7
	// gatePCR is unused until Shut.
	gatePCR   = 15
	nonceSize = 16
)

var sealedTo = tpm2.TPMLPCRSelection{PCRSelections: []tpm2.TPMSPCRSelection{
	{Hash: tpm2.TPMAlgSHA256, PCRSelect: tpm2.PCClientCompatible.PCRs(secureBootPCR, gatePCR)},
}}

// TPM is an open device.
type TPM struct{ transport.TPM }

// Sealed is a secret that only one TPM can read.
type Sealed struct {
	Public  []byte `json:"public"`
	Private []byte `json:"private"`
}

// parent is the storage key, which the TPM derives anew from its seed.
type parent struct {
	tpm2.NamedHandle
	// salt keeps a session's key from whoever listens on the TPM's bus.
	salt tpm2.AuthOption
}

func (t TPM) withParent(use func(parent) error) error {
	made, err := tpm2.CreatePrimary{PrimaryHandle: tpm2.TPMRHOwner, InPublic: tpm2.New2B(tpm2.ECCSRKTemplate)}.Execute(t)
	if err != nil {
		return fmt.Errorf("make its storage key: %w", err)
	}
	defer t.flush(made.ObjectHandle)
	public, err := made.OutPublic.Contents()
	if err != nil {
		return err
	}
	return use(parent{tpm2.NamedHandle{Handle: made.ObjectHandle, Name: made.Name}, tpm2.Salted(made.ObjectHandle, *public)})
}

// flush may fail, as the kernel does the same when the device is closed.
func (t TPM) flush(handle tpm2.TPMHandle) { _, _ = tpm2.FlushContext{FlushHandle: handle}.Execute(t) }

// Seal ties a secret to this TPM, and to the PCRs as they are.
func (t TPM) Seal(secret []byte) (sealed Sealed, err error) {
	policy, err := t.presentPolicy()
	if err != nil {
		return sealed, err
	}
	err = t.withParent(func(p parent) error {
		made, err := tpm2.Create{
			ParentHandle: tpm2.AuthHandle{Handle: p.Handle, Name: p.Name, Auth: tpm2.HMAC(tpm2.TPMAlgSHA256, nonceSize, p.salt, tpm2.AESEncryption(128, tpm2.EncryptIn))},
			InSensitive: tpm2.TPM2BSensitiveCreate{Sensitive: &tpm2.TPMSSensitiveCreate{
				Data: tpm2.NewTPMUSensitiveCreate(&tpm2.TPM2BSensitiveData{Buffer: secret}),
			}},
			InPublic: tpm2.New2B(tpm2.TPMTPublic{
				Type: tpm2.TPMAlgKeyedHash, NameAlg: tpm2.TPMAlgSHA256, AuthPolicy: tpm2.TPM2BDigest{Buffer: policy},
				// Without NoDA, power cuts would count as guesses and lock the TPM.
				ObjectAttributes: tpm2.TPMAObject{FixedTPM: true, FixedParent: true, NoDA: true},
			}),
		}.Execute(t)
		if err == nil {
			sealed = Sealed{Public: made.OutPublic.Bytes(), Private: made.OutPrivate.Buffer}
		}
		return err
	})
	return sealed, err
}

func (t TPM) presentPolicy() ([]byte, error) {
	read, err := tpm2.PCRRead{PCRSelectionIn: sealedTo}.Execute(t)
	if err != nil {
		return nil, err
	}
	// A policy over a bank that is off would hold at any time.
	if len(read.PCRValues.Digests) != 2 {
		return nil, errors.New("its SHA-256 bank of PCRs is off")
	}
	values := sha256.Sum256(append(read.PCRValues.Digests[0].Buffer, read.PCRValues.Digests[1].Buffer...))
	policy, err := tpm2.NewPolicyCalculator(tpm2.TPMAlgSHA256)
	if err == nil {
		err = tpm2.PolicyPCR{Pcrs: sealedTo, PcrDigest: tpm2.TPM2BDigest{Buffer: values[:]}}.Update(policy)
	}
	if err != nil {
		return nil, err
	}
	return policy.Hash().Digest, nil
}

// Unseal returns the secret.
func (t TPM) Unseal(sealed Sealed) (secret []byte, err error) {
	err = t.withParent(func(p parent) error {
		loaded, err := tpm2.Load{
			ParentHandle: p.NamedHandle, InPublic: tpm2.BytesAs2B[tpm2.TPMTPublic](sealed.Public), InPrivate: tpm2.TPM2BPrivate{Buffer: sealed.Private},
		}.Execute(t)
		if err != nil {
			return explain(err)
		}
		defer t.flush(loaded.ObjectHandle)
		session := tpm2.Policy(tpm2.TPMAlgSHA256, nonceSize, func(t transport.TPM, handle tpm2.TPMISHPolicy, _ tpm2.TPM2BNonce) error {
			_, err := tpm2.PolicyPCR{PolicySession: handle, Pcrs: sealedTo}.Execute(t)
			return err
		}, p.salt, tpm2.AESEncryption(128, tpm2.EncryptOut))
		out, err := tpm2.Unseal{ItemHandle: tpm2.AuthHandle{Handle: loaded.ObjectHandle, Name: loaded.Name, Auth: session}}.Execute(t)
		if err != nil {
			return explain(err)
		}
		secret = out.OutData.Buffer
		return nil
	})
	return secret, err
}

func explain(err error) error {
	switch {
	case errors.Is(err, tpm2.TPMRCIntegrity):
		return errors.New("it is another TPM than the one that sealed the key, or it was cleared")
	case errors.Is(err, tpm2.TPMRCPolicyFail):
		return errors.New("the state or keys of Secure Boot have changed, or another key signed this image")
	}
	return err
}

// Shut ends unsealing until the machine is reset. Otherwise a state partition that was swapped for
// another could have its own programs ask for the key.
func (t TPM) Shut() error {
	_, err := tpm2.PCREvent{
		PCRHandle: tpm2.AuthHandle{Handle: gatePCR, Auth: tpm2.PasswordAuth(nil)}, EventData: tpm2.TPM2BEvent{Buffer: []byte("imgctl: state is mounted")},
	}.Execute(t)
	return err
}

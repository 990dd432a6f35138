package delta_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/deltatest"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/invalid"
)

const block = 4096

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bytesOf(data sparse.Sized, size int64) []byte {
	return must(io.ReadAll(io.NewSectionReader(data, 0, size)))
}

type node struct {
	base      delta.Base
	idle, uki *sparse.Buffer
}

func newNode(running deltatest.Update) node {
	return node{delta.Base{UKI: running.UKI, Root: running.Root}, sparse.NewBuffer(deltatest.SlotSize), sparse.NewBuffer(1 << 20)}
}

func (n node) inventory(t *testing.T) []byte {
	var encoded bytes.Buffer
	if err := must(delta.TakeInventory(t.Context(), n.base, n.idle)).Write(&encoded); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}

func (n node) stream(t *testing.T, u deltatest.Update) (stream []byte, sent int64) {
	var b bytes.Buffer
	sent = must(delta.Write(&b, u.Image, must(delta.ReadInventory(bytes.NewReader(n.inventory(t))))))
	return b.Bytes(), sent
}

func (n node) receive(t *testing.T, stream []byte) error {
	r, err := delta.Receive(bytes.NewReader(stream))
	if err != nil {
		return err
	}
	if err := r.Root(t.Context(), n.idle, n.base); err != nil {
		return err
	}
	return r.UKI(t.Context(), n.uki, n.base)
}

func (n node) wantImage(t *testing.T, stream []byte, u deltatest.Update) {
	t.Helper()
	if err := n.receive(t, stream); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(bytesOf(n.idle, u.RootSize), bytesOf(u.Root, u.RootSize)) || !bytes.Equal(bytesOf(n.uki, u.UKISize), bytesOf(u.UKI, u.UKISize)) {
		t.Fatal("the node does not have the image")
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestOnlyNewBlocksAreSent(t *testing.T) {
	old := disktest.Noise(1, 1500*block)
	next := deltatest.New(t, 2, slices.Concat(old[900*block:], disktest.Noise(3, 7*block), old[:800*block]))
	n := newNode(deltatest.New(t, 1, old))
	stream, sent := n.stream(t, next)
	if most := 7*block + next.UKISize - deltatest.KernelSize; sent < 7*block || sent > most || int64(len(stream)) > sent+1000 {
		t.Errorf("sent %d bytes in a stream of %d, want at most %d", sent, len(stream), most)
	}
	n.wantImage(t, stream, next)
}

func TestATransferResumes(t *testing.T) {
	n, next := newNode(deltatest.New(t, 1, disktest.Noise(1, block))), deltatest.New(t, 2, disktest.Noise(9, 9<<20))
	stream, all := n.stream(t, next)
	if err := n.receive(t, stream[:5<<20]); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatal(err)
	}
	stream, rest := n.stream(t, next)
	if rest != all-4<<20 {
		t.Errorf("sent %d of %d bytes again", rest, all)
	}
	n.wantImage(t, stream, next)
}

func TestBadStreamsAreRefused(t *testing.T) {
	old, next := deltatest.New(t, 1, disktest.Noise(1, 2*block)), deltatest.New(t, 2, disktest.Noise(1, 3*block))
	good, _ := newNode(old).stream(t, next)
	head := good[:12+binary.LittleEndian.Uint32(good[8:])]
	op := func(kind byte, length uint32, from uint64) []byte {
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32([]byte{kind}, length), from)
	}
	for _, stream := range [][]byte{
		[]byte("another format"), []byte("IMGCTLD1\xff\xff\xff\xff"), append(slices.Clone(good), 0),
		bytes.Replace(good, []byte("12288"), []byte("-4096"), 1), bytes.Replace(good, []byte("imgctl/v1"), []byte("imgctl/v9"), 1),
		slices.Concat(head, op(9, 1, 0)), slices.Concat(head, op(1, 0, 0)), slices.Concat(head, op(4, 4*block, 0)),
		slices.Concat(head, op(2, block, block+1)), slices.Concat(head, op(2, block, math.MaxInt64)), slices.Concat(head, op(2, 1, math.MaxUint64)),
		slices.Concat(head, op(3, 1, 0)), slices.Concat(head, op(4, 3*block, 0), op(4, 1, 0)),
	} {
		wantError(t, newNode(old).receive(t, stream), "malformed")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		wantError(t, newNode(old).receive(t, good[:random.IntN(len(good))]), "broke off")
		changed := slices.Clone(good)
		changed[random.IntN(len(head)+26)] = byte(random.Uint32())
		_ = newNode(old).receive(t, changed) // It must not panic.
	}
}

func TestBadInventoriesAreRefused(t *testing.T) {
	good := newNode(deltatest.New(t, 1, disktest.Noise(1, block))).inventory(t)
	for data, want := range map[string]string{
		"": "unexpected EOF", string(good[:len(good)-1]): "unexpected EOF", "x" + string(good): "another format",
		"IMGCTLI1" + strings.Repeat("\xff", 12): "damaged", "IMGCTLI1\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00": "damaged",
	} {
		_, err := delta.ReadInventory(strings.NewReader(data))
		wantError(t, err, want)
	}
}

func TestUpdateFilesAreChecked(t *testing.T) {
	file := deltatest.New(t, 1, disktest.Noise(1, 3*block)).File
	open := func(file []byte) error {
		image, err := delta.OpenUpdate(bytes.NewReader(file))
		if err != nil {
			return err
		}
		return image.Verify(t.Context())
	}
	flipped := func(at int) []byte { return slices.Concat(file[:at], []byte{^file[at]}, file[at+1:]) }
	if err := open(file); err != nil {
		t.Fatal(err)
	}
	for want, bad := range map[string][]byte{
		"not an update file": nil, "--format update": []byte("QFI\xfb"), "installer's root file": file[:len(file)-32],
		"truncated: it has 20": file[:20], "bytes of": file[:len(file)/2], "should have": append(slices.Clone(file), 0),
		"version": flipped(8), "claims": flipped(39), "SHA-256": flipped(5000), "root hash": flipped(len(file) - 100),
	} {
		err := open(bad)
		if wantError(t, err, want); !invalid.Is(err) {
			t.Errorf("%v is not marked as invalid input", err)
		}
	}
}

package inspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	etcdDir = podsDir + "/kube-system_etcd-cp1_0123456789abcdef0123456789abcdef/etcd/"
	podUID  = "_7e57d004-2b97-4e7a-b45f-5387367791cd/"
)

// machine has programs that print their own command line.
type machine struct {
	Inspector
	t      *testing.T
	writes int64
}

func newMachine(t *testing.T) *machine {
	return &machine{t: t, Inspector: Inspector{
		Root:   host.Root(t.TempDir()),
		Status: func(context.Context) nodeapi.Status { return nodeapi.Status{Name: "cp1"} },
		Stream: func(_ context.Context, w io.Writer, program string, args ...string) error {
			_, err := fmt.Fprintln(w, program, strings.Join(args, " "))
			return err
		},
	}}
}

// write makes a file that is newer than all before it.
func (m *machine) write(path, text string) {
	m.writes++
	if err := errors.Join(m.Root.WriteFile(path, []byte(text), 0o600), os.Chtimes(m.Root.Path(path), time.Time{}, time.Unix(m.writes, 0))); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) logs(request nodeapi.LogsRequest) (string, error) {
	var out bytes.Buffer
	err := m.Logs(m.t.Context(), request, &out)
	return out.String(), err
}

func TestSourcePicksALog(t *testing.T) {
	m := newMachine(t)
	m.write("/etc/systemd/system/mine.timer", "")
	for _, log := range [][2]string{
		{etcdDir + "9.log", "etcd before"}, {etcdDir + "10.log", "etcd now"},
		{podsDir + "/kube-system_cilium-x7k2p" + podUID + "config/0.log", "init"},
		{podsDir + "/kube-system_cilium-x7k2p" + podUID + "agent/0.log", "agent"},
		{podsDir + "/kube-system_cilium-operator-5d8f7c9b4-q2w4z" + podUID + "operator/0.log", "operator"},
		{podsDir + "/edge_vip-cp1_0123456789abcdef0123456789abcdef/vip/0.log", "static"},
	} {
		m.write(log[0], "T stderr F "+log[1]+"\n")
	}
	for source, want := range map[string]string{
		"": "--lines=200 --unit=firstbootd.service", "kubelet.service": "--unit=kubelet.service", "mine.timer": "--unit=mine.timer",
		"kernel": "_TRANSPORT=kernel", "etcd": "T etcd now", "etcd-cp1": "T etcd now", "vip": "T static",
		"cilium": "T agent", "cilium/config": "T init", "cilium-operator": "T operator",
	} {
		if got, err := m.logs(nodeapi.LogsRequest{Source: source}); err != nil || !strings.HasSuffix(got, want+"\n") {
			t.Errorf("%q: got %q, %v", source, got, err)
		}
	}
	if got, _ := m.logs(nodeapi.LogsRequest{Lines: 5, Follow: true}); !strings.Contains(got, "--lines=5 --follow") {
		t.Errorf("got %q", got)
	}
}

func TestSourceIsOnlyText(t *testing.T) {
	m := newMachine(t)
	m.write("/key.log", "key\n")
	m.write(etcdDir+"0.log", "")
	m.write(podsDir+"/shop_web"+podUID+"web/0.log", "a customer\n")
	m.write(podsDir+"/kube-system_linked"+podUID+"c/other", "")
	if err := m.Root.Symlink("/key.log", podsDir+"/kube-system_linked"+podUID+"c/0.log"); err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{"--file=/key.log", "*", "kube*", "/key.log", "../../../key.log", "etcd/../../x", "kubelet --all", "web", "linked"} {
		got, err := m.logs(nodeapi.LogsRequest{Source: source})
		if got != "" || nodeapi.CodeOf(err) != nodeapi.CodeNotFound || !strings.HasSuffix(err.Error(), "kernel, etcd") {
			t.Errorf("%q: got %q, %v", source, got, err)
		}
	}
	for _, lines := range []int{-1, maxLines + 1} {
		if _, err := m.logs(nodeapi.LogsRequest{Lines: lines}); nodeapi.CodeOf(err) != nodeapi.CodeInvalid {
			t.Errorf("%d lines: got %v", lines, err)
		}
	}
}

func TestPodLogGivesItsLastLines(t *testing.T) {
	m := newMachine(t)
	var text strings.Builder
	for number := range 20000 {
		fmt.Fprintf(&text, "T stdout F %d\n", number)
	}
	m.write(etcdDir+"0.log", text.String()+"T stdout F still being writ")
	for lines, first := range map[int]int{1: 19999, 9000: 11000, 20000: 0, 30000: 0} {
		got, err := m.logs(nodeapi.LogsRequest{Source: "etcd", Lines: lines})
		if err != nil || !strings.HasPrefix(got, fmt.Sprintf("T %d\n", first)) || !strings.HasSuffix(got, "T 19999\n") {
			t.Errorf("%d lines: got %.20q, %v", lines, got, err)
		}
	}
}

func TestFollowOutlastsRotationAndRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.write(etcdDir+"0.log", "T stdout F one\nT stdout P tw\n")
		file, err := os.OpenFile(m.Root.Path(etcdDir+"0.log"), os.O_APPEND|os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			time.Sleep(pollEvery / 2)
			_, err := file.WriteString("T stdout F o\n")
			if err := errors.Join(err, file.Close(), os.Rename(file.Name(), file.Name()+".20260101")); err != nil {
				t.Error(err)
			}
			m.write(etcdDir+"0.log", "T stdout F rotated\n")
			time.Sleep(3 * pollEvery)
			m.write(etcdDir+"1.log", "T stdout F restarted\n")
			time.Sleep(3 * pollEvery)
		}()
		var out bytes.Buffer
		err = m.Logs(ctx, nodeapi.LogsRequest{Source: "etcd", Follow: true}, &out)
		if !errors.Is(err, context.Canceled) || out.String() != "T one\nT two\nT rotated\nT restarted\n" {
			t.Errorf("got %q, %v", &out, err)
		}
	})
}

package install

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/installer"
)

// server knows the machine by its second link.
type server struct {
	*httptest.Server
	mutex            sync.Mutex
	config, rootFile []byte
	order            string
	// orderStatus, unless it is zero, answers the call for an order.
	orderStatus int
	// refused tells whoever waits of each such answer.
	refused chan struct{}
	reports []installer.Report
}

func (m *machine) serve() *server {
	s := &server{rootFile: m.image.RootFile, refused: make(chan struct{})}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		switch call := r.URL.Path[len("/boot/"):]; {
		case call == m.image.Pin.RootName:
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(s.rootFile))
		case call == installer.OrderCall && s.orderStatus != 0:
			w.WriteHeader(s.orderStatus)
			select {
			case s.refused <- struct{}{}:
			default:
			}
		case s.config == nil:
			http.Error(w, "this machine is not in the cluster file", http.StatusNotFound)
		case !slices.Equal(r.URL.Query()[installer.MACParameter], []string{secondMAC, firstMAC}):
			http.Error(w, "not through that link", http.StatusForbidden)
		case call == installer.ConfigCall:
			_, _ = w.Write(s.config)
		case call == installer.OrderCall:
			_ = json.NewEncoder(w).Encode(installer.Order{Wipe: s.order})
		case call == installer.ReportCall:
			var report installer.Report
			_ = json.NewDecoder(r.Body).Decode(&report)
			s.reports = append(s.reports, report)
		}
	}))
	m.t.Cleanup(s.Close)
	m.write("/proc/cmdline", "imgctl.server=http://elsewhere.invalid/ imgctl.server="+s.URL+"/boot/ BOOTIF=01-52-54-00-00-00-01")
	return s
}

func (s *server) change(f func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f()
}

func (s *server) set(config []byte, order string) {
	s.change(func() { s.config, s.order = config, order })
}

func TestServerIsPolledUntilItKnowsTheMachineAndOrdersAWipe(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	m.scribble("sda")
	s := m.serve()
	r := m.start().says("answers 404: this machine is not in the cluster file")
	s.set(anyDisk("a"), "")
	r.says("type sda and press Enter")
	s.set(anyDisk("a"), "one")
	r.ends("reboot")
	m.wantCluster("sda", "a")
	s.change(func() {
		want := []installer.Report{{Phase: installer.Writing, Percent: 100, Detail: "sda"}, {Phase: installer.Booting, Detail: "sda", Wiped: "one"}}
		if s.reports[0].Phase != installer.Stuck || !slices.Equal(s.reports[len(s.reports)-2:], want) {
			t.Errorf("reports: %+v", s.reports)
		}
	})

	m.arrive()
	m.start().ends("reboot").wroteNothing()
	m.arrive()
	s.Close()
	m.start().ends("reboot").says("giving up on this", "does not answer").wroteNothing()
}

func TestNoInstallWhileTheOrderIsUnknown(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	s := m.serve()
	s.config, s.order, s.orderStatus = anyDisk("a"), "one", http.StatusServiceUnavailable
	r := m.start().says("v1/order answers 503")
	for range 20 {
		select {
		case <-s.refused:
		case <-r.done:
			t.Fatalf("it went ahead; error %v, console:\n%s", r.err, r.console())
		}
	}
	m.wantKind("sda", bootdisk.Blank)
	s.change(func() { s.orderStatus = 0 })
	r.ends("reboot")
	m.arrive()
	m.start().ends("reboot").wroteNothing()
}

func TestHTTPBootFindsItsServerByDHCP(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	s := m.serve()
	s.set(anyDisk("a"), "")
	m.write("/proc/cmdline", "")
	m.bootFiles = []string{"pxelinux.0", s.URL + "/boot/other/shim.efi", s.URL + "/boot/tiny-amd64.efi"}
	m.start().ends("reboot").says("DHCP names the boot server " + s.URL + "/boot/\n")
	m.wantCluster("sda", "a")
}

func TestDamagedDownloadLeavesAnInterruptedDiskThatNeedsNoNewOrder(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	m.scribble("sda")
	s := m.serve()
	s.rootFile = slices.Clone(s.rootFile)
	s.rootFile[len(s.rootFile)-1]++
	m.write("/fake/url", string(anyDisk("a")))
	arguments := "ignition.config.url=tftp://a.invalid/b imgctl.root=" + s.URL + "/boot/tiny-amd64.root?signature=SECRET"
	m.write("/proc/cmdline", arguments+" imgctl.wipe=one")
	m.start().says("the install to sda failed, and will be done again", "does not match the root hash", "trying again in 2 min").powerOff()
	m.wantKind("sda", bootdisk.Interrupted)

	s.change(func() { s.rootFile = m.image.RootFile })
	m.write("/proc/cmdline", arguments)
	m.start().ends("reboot")
	m.wantCluster("sda", "a")
}

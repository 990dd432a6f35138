//go:build e2e

package main

import (
	"errors"
	"flag"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const bootIDPath = "/proc/sys/kernel/random/boot_id"

// boot enters the machine's root and runs its units. Its output is the machine's console. It goes
// on when its input gives a byte, which says that the machine's link is there.
func boot(args []string) error {
	flags := flag.NewFlagSet("init", flag.ContinueOnError)
	root := flags.String("root", "", "the machine's disk")
	usr := flags.String("usr", "", "the folder to mount at /usr")
	logs := flags.String("logs", "", "the folder to mount at /var/log")
	name := flags.String("name", "", "the host name")
	address := flags.String("address", "", "the address of eth0, with its prefix length")
	gateway := flags.String("gateway", "", "the default route")
	pods := flags.String("pods", "", "the static pods that run, with commas between")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if os.Getpid() != 1 {
		return errors.New("init runs only in namespaces of its own")
	}
	if err := awaitTest(); err != nil {
		return err
	}
	if err := enter(*root, *usr, *logs); err != nil {
		return err
	}
	if err := errors.Join(unix.Sethostname([]byte(*name)), raiseLinks(*address, *gateway), catchSyncs(), serveCRI()); err != nil {
		return err
	}
	return runUnits(newRuntime(strings.Split(*pods, ",")))
}

func awaitTest() error {
	_, err := io.ReadFull(os.Stdin, make([]byte, 1))
	return err
}

func enter(root, usr, logs string) error {
	in := func(path string) string { return filepath.Join(root, path) }
	var errs []error
	try := func(err error) { errs = append(errs, err) }
	bind := func(from, to string) { try(unix.Mount(from, to, "", unix.MS_BIND, "")) }
	seal := func(dir string) {
		try(unix.MountSetattr(unix.AT_FDCWD, dir, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	}

	try(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	bind(root, root)
	for _, dir := range []string{"dev", "etc", "proc", "run", "tmp", "usr", "var/log"} {
		try(os.MkdirAll(in(dir), 0o755))
	}
	try(unix.Mount("tmpfs", in("run"), "tmpfs", 0, ""))
	try(unix.Mount("proc", in("proc"), "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	bind(usr, in("usr"))
	bind(logs, in("var/log"))
	for _, file := range []string{"/dev/null", "/dev/urandom", "/etc/hosts"} {
		try(os.WriteFile(in(file), nil, 0o644))
		bind(file, in(file))
	}
	try(os.WriteFile(in("run/boot_id"), []byte(uuid.NewString()+"\n"), 0o444))
	bind(in("run/boot_id"), in(bootIDPath))
	try(os.WriteFile(in("proc/sys/net/ipv4/ip_forward"), []byte("1\n"), 0o644))
	// If root runs the tests, no namespace keeps a machine from the kernel's other settings.
	seal(in("proc"))
	seal(in("usr"))
	try(os.Chdir(root))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

func raiseLinks(address, gateway string) error {
	loopback, loopbackErr := netlink.LinkByName("lo")
	link, linkErr := netlink.LinkByName("eth0")
	addr, addrErr := netlink.ParseAddr(address)
	if err := errors.Join(loopbackErr, linkErr, addrErr); err != nil {
		return err
	}
	return errors.Join(netlink.LinkSetUp(loopback), netlink.LinkSetUp(link), netlink.AddrAdd(link, addr),
		netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: net.ParseIP(gateway)}))
}

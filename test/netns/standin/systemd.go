//go:build e2e

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"slices"
	"strings"
	"sync"
)

const (
	initSocket  = "/run/init.sock"
	kubeletUnit = "kubelet.service"
	daemonUnit  = "firstbootd.service"
)

var bootUnits = []string{"imgctl-balancer.service", kubeletUnit, daemonUnit}

// Init runs the image's own units, by their ExecStart and ConditionPathExists.
type Init struct {
	runtime *podRuntime

	mu     sync.Mutex
	active map[string]*task
}

func runUnits(runtime *podRuntime) error {
	system := &Init{runtime: runtime, active: map[string]*task{}}
	listener, err := net.Listen("unix", initSocket)
	if err = errors.Join(err, rpc.Register(system)); err != nil {
		return err
	}
	for _, unit := range bootUnits {
		if err := system.start(unit); err != nil {
			return err
		}
	}
	rpc.Accept(listener)
	return errors.New("init's socket has closed")
}

func askInit(program string, args []string) error {
	client, err := rpc.Dial("unix", initSocket)
	if err != nil {
		return err
	}
	var output string
	err = client.Call("Init.Run", append([]string{program}, args...), &output)
	fmt.Print(output)
	return err
}

// Run carries out a call of systemctl or crictl.
func (s *Init) Run(argv []string, output *string) (err error) {
	if argv[0] == "crictl" {
		*output, err = s.runtime.crictl(argv[1:])
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	words := slices.DeleteFunc(argv[1:], func(arg string) bool { return strings.HasPrefix(arg, "-") })
	verb, unit := words[0], strings.TrimSuffix(words[len(words)-1], ".service")+".service"
	switch {
	case verb == "reboot":
		os.Exit(0) // The test decides whether the machine comes back.
	case verb == "daemon-reload", unit == "containerd.service", unit == "systemd-timesyncd.service":
	case !slices.Contains(bootUnits, unit) && verb == "status":
		*output = "Loaded: not-found\n"
	case !slices.Contains(bootUnits, unit):
		return fmt.Errorf("there is no stand-in for systemctl %s", strings.Join(words, " "))
	case verb == "status", verb == "is-enabled":
	case verb == "is-active" && s.active[unit] != nil:
		*output = "active\n"
	case verb == "show" && s.active[unit] != nil:
		*output = "NRestarts=0\nActiveState=active\n"
	case verb == "start":
		return s.start(unit)
	case verb == "stop":
		s.stop(unit)
	case verb == "restart":
		s.stop(unit)
		return s.start(unit)
	default:
		return fmt.Errorf("systemctl %s failed", strings.Join(words, " "))
	}
	return nil
}

func (s *Init) stop(unit string) {
	if running := s.active[unit]; running != nil {
		running.stop()
		delete(s.active, unit)
	}
}

func (s *Init) start(unit string) error {
	text, err := os.ReadFile("/usr/lib/systemd/system/" + unit)
	if err != nil || s.active[unit] != nil || !gatesOpen(settings(text, "ConditionPathExists")) {
		return err
	}
	log, err := openJournal(unit)
	if err != nil {
		return err
	}
	if unit == daemonUnit {
		log = io.MultiWriter(os.Stdout, log)
	}
	run := process(log, strings.Fields(settings(text, "ExecStart")[0])...)
	if unit == kubeletUnit {
		run = func(ctx context.Context) error { return runKubelet(ctx, s.runtime, log) }
	}
	s.active[unit] = keepRunning(log, run)
	return nil
}

func settings(unit []byte, key string) (values []string) {
	for line := range strings.Lines(string(unit)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

// gatesOpen wants every plain condition to hold, and one of those that start with a bar.
func gatesOpen(conditions []string) bool {
	var alternatives []bool
	for _, condition := range conditions {
		condition, alternative := strings.CutPrefix(condition, "|")
		path, negated := strings.CutPrefix(condition, "!")
		_, err := os.Stat(path)
		if holds := (err == nil) != negated; alternative {
			alternatives = append(alternatives, holds)
		} else if !holds {
			return false
		}
	}
	return len(alternatives) == 0 || slices.Contains(alternatives, true)
}

package election

import (
	"container/heap"
	"iter"
	"time"
)

// scheduler runs tasks one at a time on a clock of its own, so that a seed decides everything.
type scheduler struct {
	now     time.Duration
	events  events
	serial  int
	running *task
	tasks   []*task
	idle    []*task
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

type events []*event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(*event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

// task is a coroutine. It is used again and again, as growing a new one's stack is slow.
type task struct {
	owner  *process
	work   func()
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// killed unwinds a task whose process has died.
type killed struct{}

func (s *scheduler) after(d time.Duration, do func()) {
	s.serial++
	heap.Push(&s.events, &event{s.now + d, s.serial, do})
}

func (s *scheduler) step() {
	next := heap.Pop(&s.events).(*event)
	s.now = next.at
	next.do()
}

func (s *scheduler) spawn(owner *process, work func()) {
	if len(s.idle) == 0 {
		t := &task{}
		t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			for more := true; more; more = yield(struct{}{}) {
				t.run()
				s.idle = append(s.idle, t)
			}
		})
		s.tasks, s.idle = append(s.tasks, t), append(s.idle, t)
	}
	t := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	t.owner, t.work = owner, work
	s.wake(t, 0)
}

func (t *task) run() {
	defer func() {
		t.work = nil
		if cause := recover(); cause != nil && cause != (killed{}) {
			panic(cause)
		}
	}()
	t.checkAlive()
	t.work()
}

func (t *task) checkAlive() {
	if t.owner.dead {
		panic(killed{})
	}
}

func (s *scheduler) wake(t *task, d time.Duration) {
	s.after(d, func() {
		s.running = t
		t.resume()
	})
}

// park suspends the running task until something wakes it.
func (s *scheduler) park() {
	t := s.running
	t.yield(struct{}{})
	t.checkAlive()
}

func (s *scheduler) sleep(d time.Duration) {
	s.wake(s.running, d)
	s.park()
}

func (s *scheduler) inParallel(n int, do func(i int)) {
	parent, left := s.running, n
	for i := range n {
		s.spawn(parent.owner, func() {
			defer func() {
				if left--; left == 0 {
					s.wake(parent, 0)
				}
			}()
			do(i)
		})
	}
	if n > 0 {
		s.park()
	}
}

// reset ends all work, for the next schedule.
func (s *scheduler) reset() {
	for _, t := range s.tasks {
		if t.work != nil {
			t.owner.dead = true
			t.resume()
		}
	}
	s.now, s.serial, s.events = 0, 0, s.events[:0]
}

func (s *scheduler) close() {
	for _, t := range s.tasks {
		t.stop()
	}
}

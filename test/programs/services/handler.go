// A handler whose time goes mostly to the runtime's work on the system stack: large allocations,
// helping the collector, and reading the clock. It runs for a CPU time such as 1s.
package main

import (
	"os"
	"syscall"
	"time"
)

type node struct {
	next *node
	data []*node
}

var kept *node

//go:noinline
func allocate() {
	for i := 0; i < 50; i++ {
		kept.data = make([]*node, 5000)
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 6000; i++ {
		time.Now()
	}
}

//go:noinline
func handle(duration time.Duration) {
	// Each part has its own time, since fresh memory can make allocations many times slower.
	for cpuTime() < duration*3/4 {
		allocate()
	}
	for end := cpuTime() + duration/4; cpuTime() < end; {
		readClock()
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	for i := 0; i < 50000; i++ {
		kept = &node{next: kept}
	}
	duration, _ := time.ParseDuration(os.Args[1])
	handle(duration)
}

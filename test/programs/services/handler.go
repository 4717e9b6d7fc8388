// A handler whose time goes mostly to the runtime's work on the system stack: large allocations,
// helping the collector, and reading the clock. It runs for a time such as 1s.
package main

import (
	"os"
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
	for i := 0; i < 2000; i++ {
		time.Now()
	}
}

//go:noinline
func handle() {
	allocate()
	readClock()
}

func main() {
	for i := 0; i < 50000; i++ {
		kept = &node{next: kept}
	}
	duration, _ := time.ParseDuration(os.Args[1])
	for start := time.Now(); time.Since(start) < duration; {
		handle()
	}
}

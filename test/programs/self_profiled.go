// Writes Go's own CPU and heap profiles of itself to cpu.pb.gz and heap.pb.gz.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte
var state uint64

func mix(value uint64) uint64 {
	return (value^value>>29)*0xbf58476d1ce4e5b9 + 1
}

func spin(depth int) {
	if depth > 0 {
		spin(depth - 1)
		return
	}
	for i := 0; i < 1000000; i++ {
		state = mix(state)
	}
}

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano()
}

func allocate() {
	for i := 0; i < 64; i++ {
		kept = append(kept[:i/2], make([]byte, 1<<20))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

func main() {
	check(pprof.StartCPUProfile(create("cpu.pb.gz")))
	pprof.Do(context.Background(), pprof.Labels("job", "spin"), func(context.Context) {
		for cpuNanoseconds() < 300e6 {
			spin(3)
		}
	})
	pprof.StopCPUProfile()
	allocate()
	runtime.GC()
	check(pprof.WriteHeapProfile(create("heap.pb.gz")))
}

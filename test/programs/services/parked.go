// `parked SECONDS IDLE [leak]` parks goroutines in many ways, beside so many that only idle.
// Then it prints the seconds that it measured for each function. With 0 it waits for its input to end.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand"
	"net"
	"os"
	"runtime/pprof"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	spentLock sync.Mutex
	spent     = map[string]float64{}
	held      sync.Mutex
)

func timed(name string, wait func()) {
	start := time.Now()
	wait()
	spentLock.Lock()
	spent[name] += time.Since(start).Seconds()
	spentLock.Unlock()
}

func about(milliseconds float64) time.Duration {
	return time.Duration(milliseconds * (0.5 + rand.Float64()) * float64(time.Millisecond))
}

func nap(length time.Duration) { // is inlined
	time.Sleep(length) // naps
}

//go:noinline
func shortNap() {
	nap(about(3)) // short
}

//go:noinline
func longNap() {
	nap(about(9))
}

//go:noinline
func askBackend() {
	<-time.After(about(6)) // asks
}

func serve() {
	pairs := []string{"route", "/slow", "tenant", "ünï"}
	for i := 0; i < 30; i++ {
		pairs = append(pairs, fmt.Sprint("filler", i), "")
	}
	labels := pprof.Labels(pairs...)
	for {
		timed("shortNap", shortNap)
		timed("longNap", longNap)
		pprof.Do(context.Background(), labels,
			func(context.Context) { timed("askBackend", askBackend) })
	}
}

//go:noinline
func awaitJobs(jobs chan int) {
	for range jobs {
	}
}

//go:noinline
func awaitClients(listener net.Listener) {
	listener.Accept()
}

//go:noinline
func readPipe(pipe *os.File) {
	pipe.Read(make([]byte, 1))
}

//go:noinline
func readInKernel() {
	var ends [2]int
	syscall.Pipe(ends[:])
	for {
		syscall.Read(ends[0], make([]byte, 1))
	}
}

//go:noinline
func takeLock() {
	held.Lock()
}

//go:noinline
func sendToNobody(results chan int) {
	results <- 1 // leaks
}

func leak() {
	// A ticker would drop the ticks that a busy machine delays.
	for next := time.Now(); ; next = next.Add(2 * time.Millisecond) {
		time.Sleep(time.Until(next))
		go sendToNobody(make(chan int))
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	idle, _ := strconv.Atoi(os.Args[2])
	jobs := make(chan int)
	var started sync.WaitGroup
	started.Add(idle)
	for i := 0; i < idle; i++ {
		go pprof.Do(context.Background(), pprof.Labels("worker", strconv.Itoa(i)),
			func(context.Context) { started.Done(); awaitJobs(jobs) })
	}
	started.Wait()
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go awaitClients(listener)
	pipe, otherEnd, _ := os.Pipe()
	defer otherEnd.Close()
	go readPipe(pipe)
	go readInKernel()
	held.Lock()
	for i := 0; i < 3; i++ {
		go takeLock()
	}
	for i := 0; i < 20; i++ {
		go serve()
	}
	if len(os.Args) > 3 {
		go leak()
	}
	if seconds == 0 {
		time.Sleep(100 * time.Millisecond)
		fmt.Println("ready")
		io.Copy(io.Discard, os.Stdin)
		fmt.Println("ok")
		return
	}
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	spentLock.Lock()
	json.NewEncoder(os.Stdout).Encode(spent)
}

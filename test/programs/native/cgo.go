// Go preempts with SIGURG, keeps signal stacks of its own, and turns faults into panics.
package main

/*
__attribute__((noinline)) static void hot_in_c(void) { for (volatile long i = 0; i < 3000000; i++); }
static void call_c(void) { hot_in_c(); }
*/
import "C"
import (
	"fmt"
	"runtime"
)

//go:noinline
func spin() {
	for {
	}
}

func fault(pointer *int) (recovered int) {
	defer func() {
		if recover() != nil {
			recovered = 1
		}
	}()
	return *pointer
}

func main() {
	runtime.GOMAXPROCS(2)
	go spin()
	recovered := 0
	for round := 0; round < 100; round++ {
		C.call_c()
		recovered += fault(nil)
		if round%10 == 0 {
			runtime.GC() // which has to preempt spin
		}
	}
	fmt.Println("recovered", recovered)
}

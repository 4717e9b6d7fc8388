// A library for C, whose goroutines sleep.
package main

import "C"
import "time"

func nap(done chan bool) {
	time.Sleep(time.Second)
	done <- true
}

//export Nap
func Nap() {
	done := make(chan bool)
	for i := 0; i < 10; i++ {
		go nap(done)
	}
	for i := 0; i < 10; i++ {
		<-done
	}
}

func main() {}

// Works in main, in a goroutine and in the garbage collector. With an argument, it first says
// "ready" and reads a line.
package main

import (
	"fmt"
	"os"
)

type node struct{ left, right *node }

//go:noinline
func build(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{build(depth - 1), build(depth - 1)}
}

//go:noinline
func count(rounds int) (sum uint64) {
	for i := 0; i < rounds; i++ {
		sum = sum*31 + uint64(i)
	}
	return
}

func main() {
	if len(os.Args) > 1 {
		fmt.Println("ready")
		fmt.Scanln()
	}
	done := make(chan uint64)
	go func() { done <- count(200_000_000) }()
	for i := 0; i < 10; i++ {
		build(17)
	}
	fmt.Println(count(300_000_000)+<-done != 0)
}

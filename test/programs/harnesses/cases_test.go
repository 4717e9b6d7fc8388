// Two cases, of which one spends PERCENT of its usual time in checksum.
package cases

import (
	"os"
	"strconv"
	"testing"
)

var sink int

//go:noinline
func checksum(rounds int) {
	for i := 0; i < rounds; i++ {
		sink = sink*sink + 1
	}
}

func BenchmarkLoad(b *testing.B) {
	percent, _ := strconv.Atoi(os.Getenv("PERCENT"))
	for i := 0; i < b.N; i++ {
		checksum(100 * percent)
	}
}

func BenchmarkSteady(b *testing.B) {
	for i := 0; i < b.N; i++ {
		checksum(10000)
	}
}

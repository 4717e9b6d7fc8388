// Two cases, of which one spends PERCENT of its usual time in checksum.
package cases

import (
	"os"
	"strconv"
	"syscall"
	"testing"
)

var sink int

// Then a round takes 10 ns of CPU time, so that the machine's speed and load change no figure.
var isTimed = os.Getenv("CPU_CLOCK") != ""

//go:noinline
func checksum(rounds int) {
	var end int64
	if isTimed {
		end, rounds = cpuNs()+10*int64(rounds), 5000
	}
	for again := true; again; again = isTimed && cpuNs() < end {
		for i := 0; i < rounds; i++ {
			sink = sink*sink + 1
		}
	}
}

func cpuNs() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func report(b *testing.B, startNs int64) {
	if isTimed {
		b.ReportMetric(float64(cpuNs()-startNs)/float64(b.N), "ns/op")
	}
}

func BenchmarkLoad(b *testing.B) {
	defer report(b, cpuNs())
	percent, _ := strconv.Atoi(os.Getenv("PERCENT"))
	for i := 0; i < b.N; i++ {
		checksum(100 * percent)
	}
}

func BenchmarkSteady(b *testing.B) {
	defer report(b, cpuNs())
	for i := 0; i < b.N; i++ {
		checksum(10000)
	}
}

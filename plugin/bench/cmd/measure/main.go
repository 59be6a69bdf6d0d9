//go:build unix

// Measure runs a command and prints its wall time and CPU time in seconds, and its peak memory in MiB.
//
// It is a small program of its own because Linux starts a child's peak
// memory at its parent's, and the benchmark holds whole workloads.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: measure COMMAND [ARG...]")
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	wall, state := time.Since(start), cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // It counts bytes, not KiB.
		peak /= 1024
	}
	fmt.Println(wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak)
}

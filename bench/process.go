package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// patience bounds a server's start.
const patience = 2 * time.Minute

// startServer starts a command, and returns the last group of the first line of its output that
// matches ready. After an error the process is gone.
func startServer(command *exec.Cmd, ready *regexp.Regexp) (string, error) {
	output, err := command.StdoutPipe()
	if err != nil {
		return "", err
	}
	command.Stderr = command.Stdout
	if err := command.Start(); err != nil {
		return "", err
	}
	defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
	var log bytes.Buffer
	for lines := bufio.NewScanner(io.TeeReader(output, &log)); lines.Scan(); {
		if match := ready.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return match[len(match)-1], nil
		}
	}
	kill(command)
	return "", fmt.Errorf("%s ended before it served: %s", command.Path, &log)
}

// kill ends a started command as kill -9 does, and returns its processor time. It may have ended.
func kill(command *exec.Cmd) time.Duration {
	_ = command.Process.Kill()
	_ = command.Wait()
	return processorTime(command)
}

func processorTime(command *exec.Cmd) time.Duration {
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
}

func ownProcessorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// finished is a command that ran to its end.
type finished struct {
	output       []byte
	elapsed, cpu time.Duration
	peakBytes    int
}

func runToEnd(command *exec.Cmd) (finished, error) {
	var output, complaints bytes.Buffer
	command.Stdout, command.Stderr = &output, &complaints
	start := time.Now()
	if err := command.Start(); err != nil {
		return finished{}, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	// The peak that wait4 reports includes the parent's, so it is read while the process lives.
	for peak, tick := 0, time.Tick(10*time.Millisecond); ; {
		select {
		case <-tick:
			peak = max(peak, peakBytes(command))
		case err := <-ended:
			if err != nil {
				return finished{}, fmt.Errorf("%s: %w: %s", command, err, &complaints)
			}
			return finished{output.Bytes(), time.Since(start), processorTime(command), peak}, nil
		}
	}
}

// peakBytes returns the most memory that a running command has had resident.
func peakBytes(command *exec.Cmd) int { return processFigure(command, "status", "VmHWM") << 10 }

func residentBytes(command *exec.Cmd) int { return processFigure(command, "status", "VmRSS") << 10 }

// writtenBytes returns all that a running command has written, to files and to sockets.
func writtenBytes(command *exec.Cmd) int { return processFigure(command, "io", "wchar") }

// processFigure reads a number that Linux keeps about a running command. Elsewhere it is 0.
func processFigure(command *exec.Cmd, file, name string) int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", command.Process.Pid, file))
	figure, _ := strconv.Atoi(firstMatch(name+`:\s*(\d+)`, text, "0"))
	return figure
}

package servertest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// The system gives out ports above these, so no connection takes one while its server is stopped.
const firstPort, lastPort = 10_000, 32_000

// ReserveAddr returns a loopback address that no other test gets until this one ends, even while nothing listens there.
func ReserveAddr(t testing.TB) string { return Loopback(ReservePort(t)) }

// Loopback returns the address of a port.
func Loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// ReservePort is ReserveAddr for a server that takes a port.
func ReservePort(t testing.TB) int {
	t.Helper()
	var err error
	for range 100 {
		port := firstPort + rand.IntN(lastPort-firstPort)
		if err = reserve(t, Loopback(port)); err == nil {
			return port
		}
	}
	t.Fatal("no port is free:", err)
	return 0
}

// reserve holds the UDP port of the same number, as a lock that the tests of other packages see too.
func reserve(t testing.TB, address string) error {
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = lock.Close() })
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

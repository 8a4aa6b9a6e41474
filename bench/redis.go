package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const redisKey = "bench"

var redisReady = regexp.MustCompile(`Ready to accept connections`)

// redis is a connection to a server that syncs its log before it replies.
type redis struct {
	conn    net.Conn
	replies *bufio.Reader
	port    string
}

// withRedis runs work against a new server, and returns the server's processor time.
func (l *lab) withRedis(work func(*redis) error) (time.Duration, error) {
	dir, err := os.MkdirTemp(l.work, "redis-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	addrs, err := freeAddrs(1) // Redis takes port 0 to mean no TCP.
	if err != nil {
		return 0, err
	}
	_, port, _ := net.SplitHostPort(addrs[0]) // A listener gave it.
	// With no snapshots and no rewriting of the log, Redis does the least that is still durable.
	process, err := l.peer("redis-server", l.redisConfig, "--bind", "127.0.0.1", "--port", port, "--dir", dir,
		"--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0")
	if err != nil {
		return 0, err
	}
	if _, err := startServer(process, redisReady); err != nil {
		return 0, err
	}
	conn, err := net.Dial("tcp", addrs[0])
	if err == nil {
		defer conn.Close()
		err = work(&redis{conn, bufio.NewReader(conn), port})
	}
	return kill(process), err
}

func encodeCommand(words ...string) encoded {
	b := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		b = strconv.AppendInt(append(b, '$'), int64(len(word)), 10)
		b = append(append(append(b, "\r\n"...), word...), "\r\n"...)
	}
	return b
}

// encodeCommands returns a command for each batch of rows, each starting with the given words.
func encodeCommands(rows []string, start ...string) (commands []encoded) {
	for batch := range slices.Chunk(rows, batchRows) {
		commands = append(commands, encodeCommand(slices.Concat(start, batch)...))
	}
	return commands
}

// call returns a command's reply, or the first element of one that is a list.
func (r *redis) call(words ...string) (string, error) {
	if _, err := r.conn.Write(encodeCommand(words...)); err != nil {
		return "", err
	}
	first, err := r.read()
	return string(first), err
}

// read reads one reply, whose texts must hold no line ends. Of a list it returns the first element.
// Any other result is valid until the next read.
func (r *redis) read() ([]byte, error) {
	line, err := r.replies.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	kind, text := line[0], line[1:len(line)-2]
	switch {
	case kind == '-':
		return nil, fmt.Errorf("redis: %s", text)
	case kind == '$' && text[0] == '-':
		return nil, nil
	case kind == '$':
		line, err := r.replies.ReadSlice('\n')
		return line[:max(0, len(line)-2)], err
	case kind == '*':
		return r.readList(string(text))
	default:
		return text, nil
	}
}

func (r *redis) readList(length string) (first []byte, err error) {
	n, err := strconv.Atoi(length)
	for i := 0; i < n && err == nil; i++ {
		var element []byte
		if element, err = r.read(); i == 0 {
			first = slices.Clone(element)
		}
	}
	return first, err
}

func (r *redis) stream(commands []encoded) error {
	return pipeline(len(commands),
		func(i int) error { _, err := r.conn.Write(commands[i]); return err },
		func() error { _, err := r.read(); return err })
}

func (r *redis) number(words ...string) (float64, error) {
	reply, err := r.call(words...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(reply, 64)
}

// checkDistinct allows five times the standard error of Redis's HyperLogLog.
func (r *redis) checkDistinct(data items) error {
	count, err := r.number("PFCOUNT", redisKey)
	if err != nil {
		return err
	}
	return checkNear("the distinct count", count, float64(data.distinct), 0.04*float64(data.distinct))
}

// reserveTopK makes a sketch of the size of our default hybrid.
func (r *redis) reserveTopK() error {
	_, err := r.call("TOPK.RESERVE", redisKey, "100", "2600", "3", "0.9")
	if err != nil && strings.Contains(err.Error(), "unknown command") {
		return missingPeer("this Redis has no TOPK; give -redis-config a file that loads the RedisBloom module")
	}
	return err
}

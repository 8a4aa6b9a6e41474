package storage

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var (
	// ErrLocked means that the file is already open.
	ErrLocked = errors.New("the file is in use by another process; stop that process or use another file")
	// ErrDamaged means that the file does not hold what was written to it.
	ErrDamaged = errors.New("the stored data is damaged")
	// ErrNotFound means that a table has no such key.
	ErrNotFound = errors.New("no such entry")
	// ErrNoLog means that a directory has no segment of a log.
	ErrNoLog = errors.New("there is no log")
	// ErrUncertain means that a commit or an append failed so late that the disk may hold it or not.
	// Every later one fails with it too, until the file or the log is opened again.
	ErrUncertain = errors.New("the disk failed at the end of a commit")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; restore from a backup", ErrDamaged, fmt.Sprintf(format, args...))
}

// damageOf returns what Open found wrong with a table, or nil.
func (db *DB) damageOf(table string) error {
	cause, _ := db.corrupt.Load(table)
	err, _ := cause.(error)
	return err
}

// A guard turns the panics and memory faults with which bbolt meets a damaged page into ErrDamaged.
type guard struct {
	inCaller bool // a panic now, unless it is a fault, is the caller's own and must reach them
}

func (g *guard) run(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); cause != nil && g.inCaller && !isFault {
			panic(cause)
		}
		if cause != nil {
			err = damaged("a page cannot be read (%v)", cause)
		}
	}()
	return fn()
}

// call runs the caller's code from within run.
func (g *guard) call(fn func() error) error {
	g.inCaller = true
	err := fn()
	g.inCaller = false
	return err
}

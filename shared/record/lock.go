package record

import (
	"encoding/json"
	"time"
)

// Lock is the value of AnnotationLock. Waiters only compare its text from one
// read to the next, so no two clocks need to agree.
type Lock struct {
	// ID is unique to one run.
	ID string `json:"id"`
	// Holder names the run for people.
	Holder string    `json:"holder"`
	Since  time.Time `json:"since"`
	// Renewals makes every renewal a change.
	Renewals int `json:"renewals"`
	// Seconds is how long the lock stands without a renewal, where a slow cluster makes that longer than usual.
	Seconds int `json:"seconds,omitempty"`
	// Awaiting names what the run was writing or waiting for at its last renewal.
	Awaiting string `json:"awaiting,omitempty"`
}

type storedLock struct {
	Version int `json:"version"`
	Lock
}

// Encode returns the annotation's value.
func (l Lock) Encode() (string, error) {
	text, err := json.Marshal(storedLock{Version: formatVersion, Lock: l})
	return string(text), err
}

// DecodeLock reads the annotation's value. A lock that cannot be read is still a lock.
func DecodeLock(text string) (Lock, error) {
	var stored storedLock
	err := decodeVersioned(text, &stored)
	return stored.Lock, err
}

// Interrupt is the value of AnnotationInterrupt: a request that a lock's holder stop.
type Interrupt struct {
	// Lock is the ID of the lock, so that the request means nothing to a later holder.
	Lock string `json:"lock"`
	// By names the run that asks, for people.
	By string `json:"by"`
}

type storedInterrupt struct {
	Version int `json:"version"`
	Interrupt
}

// Encode returns the annotation's value.
func (i Interrupt) Encode() (string, error) {
	text, err := json.Marshal(storedInterrupt{Version: formatVersion, Interrupt: i})
	return string(text), err
}

// DecodeInterrupt reads the annotation's value.
func DecodeInterrupt(text string) (Interrupt, error) {
	var stored storedInterrupt
	err := decodeVersioned(text, &stored)
	return stored.Interrupt, err
}

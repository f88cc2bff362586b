// SPDX-License-Identifier: GPL-2.0-only

// Package pool has what the gateway's workers share.
package pool

import "sync"

type bucket[V any] struct {
	mu   sync.Mutex
	last V
}

// Table has a lock for each bucket.
type Table[V any] struct {
	buckets [8]bucket[V]
}

func (t *Table[V]) Put(key int, value V) {
	b := &t.buckets[key%len(t.buckets)]
	b.mu.Lock()
	b.last = value
	b.mu.Unlock()
}

// Locks guards things that are kept elsewhere.
type Locks struct{ stripes [16]sync.Mutex }

//go:noinline
func (l *Locks) Touch(key int) {
	l.stripes[key&15].Lock()
	l.stripes[key&15].Unlock()
}

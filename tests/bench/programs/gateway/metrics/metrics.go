// SPDX-License-Identifier: GPL-2.0-only

package metrics

import "sync/atomic"

func Listener(index int) *Traffic {
	return &defaults[index]
}

func (t *Traffic) Received(n uint32) { atomic.AddUint32(&t.in, n) }
func (t *Traffic) Sent(n uint32)     { atomic.AddUint32(&t.out, n) }

func NewStriped(label string, workers int) *Striped {
	return &Striped{label: label, cells: make([]atomic.Int64, workers)}
}

func (s *Striped) Add(worker int) {
	s.cells[worker%len(s.cells)].Add(1)
}

func (s *Striped) Sum() (sum int64) {
	for i := range s.cells {
		sum += s.cells[i].Load()
	}
	return sum
}

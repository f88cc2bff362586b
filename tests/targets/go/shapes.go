// SPDX-License-Identifier: GPL-2.0-only

// Goroutines that share cache lines in several ways. The argument chooses which, and $RUN_S for how long.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const batch = 20000

type stats struct {
	name   string
	reads  atomic.Int64
	writes atomic.Int64 // of any size
}

type apart struct {
	lanes [2]struct {
		n atomic.Int64
		_ [120]byte
	}
}

type worker struct {
	done  int64
	bytes int64
}

type shard struct {
	sync.RWMutex
	hits int64
}

type box[T any] struct {
	in  atomic.Uint32
	out atomic.Uint32
	val T
}

type account struct {
	mu      sync.Mutex
	balance int64
}

var (
	countA   int64
	countB   int64
	countC   int64
	requests atomic.Int64
	perCPU   [4]worker
	deadline time.Time
	wg       sync.WaitGroup
	rounds   = new([32]int64)
)

func running() bool {
	atomic.AddInt64(&rounds[16], 1)
	return time.Now().Before(deadline)
}

//go:noinline
func (s *shard) get() int64 {
	s.RLock() // shards
	n := s.hits
	s.RUnlock() // shards
	return n
}

//go:noinline
func count(p *int64) {
	defer wg.Done()
	for running() {
		for i := 0; i < batch; i++ {
			atomic.AddInt64(p, 1) // count
		}
	}
}

//go:noinline
func (w *worker) run() {
	defer wg.Done()
	for running() {
		for i := 0; i < batch; i++ {
			atomic.AddInt64(&w.done, 1) // run
		}
	}
}

func repeat(step func()) {
	wg.Add(1)
	go func() {
		defer wg.Done()
		for running() {
			for i := 0; i < batch; i++ {
				step()
			}
		}
	}()
}

func fields() {
	s := &stats{"disk", atomic.Int64{}, atomic.Int64{}}
	repeat(func() { s.reads.Add(1) })  // fields
	repeat(func() { s.writes.Add(1) }) // fields
}

// The counters are far apart, but both goroutines check the pointer for nil.
func checked() {
	p := new(apart)
	for id := range p.lanes {
		id := id
		repeat(func() { p.lanes[id].n.Add(1) }) // checked
	}
}

func pointers() {
	w := new(worker)
	wg.Add(2)
	go count(&w.done)
	go count(&w.bytes)
}

func slice() {
	counters := make([]int64, 2)
	for id := range counters {
		wg.Add(1)
		go func(id int) {
			defer wg.Done()
			for running() {
				for i := 0; i < batch; i++ {
					atomic.AddInt64(&counters[id], 1) // slice
				}
			}
		}(id)
	}
	wg.Wait()
	var sum int64
	for _, n := range counters {
		sum += n
	}
	if sum%batch != 0 {
		panic("lost counts")
	}
}

func elements() {
	tallies := make([]int64, 2)
	for id := range tallies {
		wg.Add(1)
		go count(&tallies[id])
	}
}

func structs() {
	workers := make([]worker, 2)
	for id := range workers {
		wg.Add(1)
		go workers[id].run()
	}
}

func array() {
	wg.Add(2)
	go perCPU[0].run()
	go perCPU[1].run()
}

func shards() {
	var all []*shard
	for len(all) < 16 {
		all = append(all, new(shard))
	}
	first := 8
	if at, _ := strconv.ParseUint(fmt.Sprintf("%p", all[first]), 0, 64); at%64 != 0 {
		first++
	}
	for _, s := range all[first : first+2] {
		s := s
		repeat(func() { s.get() })
	}
}

// The linker orders variables by size and name, so the middle one shares a line with one of the others.
func globals() {
	repeat(func() { atomic.AddInt64(&countB, 1) }) // globals
	repeat(func() {
		atomic.AddInt64(&countA, 1) // globals
		atomic.AddInt64(&countC, 1) // globals
	})
}

func captured() {
	var left, middle, right int64
	repeat(func() { atomic.AddInt64(&middle, 1) }) // captured
	repeat(func() {
		atomic.AddInt64(&left, 1)  // captured
		atomic.AddInt64(&right, 1) // captured
	})
}

//go:noinline
func (b *box[T]) put() { b.in.Add(1) } // generic

//go:noinline
func (b *box[T]) take() { b.out.Add(1) } // generic

func generic() {
	b := new(box[map[string][]int])
	repeat(b.put)
	repeat(b.take)
}

func mutex() {
	a := new(account)
	for i := 0; i < 2; i++ {
		repeat(func() {
			a.mu.Lock() // mutex
			a.balance++
			a.mu.Unlock() // mutex
		})
	}
}

func counter() {
	for i := 0; i < 2; i++ {
		repeat(func() { requests.Add(1) }) // counter
	}
}

func channel() {
	jobs := make(chan int, 1024)
	go func() {
		for range jobs { // channel
		}
	}()
	repeat(func() { jobs <- 1 }) // channel
}

// Each goroutine gives up its thread every few microseconds.
func hop(slots []worker, same bool) {
	for id := range slots {
		if same {
			id = 0
		}
		wg.Add(1)
		go func(w *worker) {
			defer wg.Done()
			for running() {
				for i := 0; i < batch; i++ {
					atomic.AddInt64(&w.done, 1) // hop
					if i%32 == 0 {
						runtime.Gosched()
					}
				}
			}
		}(&slots[id])
	}
}

// Twice as many workers as threads take turns, as their jobs arrive.
func pool() {
	workers := make([]worker, 4)
	jobs := make(chan int, len(workers))
	for id := range workers {
		go func(id int) {
			for n := range jobs {
				for i := 0; i < n; i++ {
					atomic.AddInt64(&workers[id].done, 1) // pool
				}
			}
		}(id)
	}
	for running() {
		jobs <- 3000
	}
}

func silent() {
	for i := 0; i < 2; i++ {
		own := new([32]int64)
		repeat(func() { atomic.AddInt64(&own[16], 1) })
	}
}

func main() {
	seconds, err := strconv.ParseFloat(os.Getenv("RUN_S"), 64)
	if err != nil {
		seconds = 2
	}
	deadline = time.Now().Add(time.Duration(seconds * float64(time.Second)))
	map[string]func(){
		"fields": fields, "pointers": pointers, "slice": slice, "elements": elements, "structs": structs,
		"array": array, "shards": shards, "globals": globals, "captured": captured, "generic": generic,
		"mutex": mutex, "counter": counter, "channel": channel, "silent": silent, "checked": checked, "pool": pool,
		"hop":     func() { hop(make([]worker, 4), false) },
		"hopsame": func() { hop(make([]worker, 4), true) },
		"hopone":  func() { hop(make([]worker, 1), false) },
	}[os.Args[1]]()
	wg.Wait()
	fmt.Println(rounds[16], "rounds")
}

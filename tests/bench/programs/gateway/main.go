// SPDX-License-Identifier: GPL-2.0-only

// A service in several packages. The argument chooses which part of it is busy.
package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"example.com/gateway/metrics"
	"example.com/gateway/pool"
)

const batch = 50000

var (
	deadline time.Time
	rounds   = new([32]int64)
)

var totals struct{ accepted, refused, dropped int32 }

var served [4]uint64 // by worker

type limiter struct {
	limit int64
	used  int64
}

func running() bool {
	atomic.AddInt64(&rounds[16], 1)
	return time.Now().Before(deadline)
}

func together(steps ...func()) {
	var wg sync.WaitGroup
	for _, step := range steps {
		wg.Add(1)
		go func(step func()) {
			defer wg.Done()
			for running() {
				for i := 0; i < batch; i++ {
					step()
				}
			}
		}(step)
	}
	wg.Wait()
}

//go:noinline
func tally(id int, counts []uint32, wg *sync.WaitGroup) {
	defer wg.Done()
	for running() {
		for i := 0; i < batch; i++ {
			atomic.AddUint32(&counts[id], 1)
		}
	}
}

func sum(values []uint32) (total uint32) {
	for _, value := range values {
		total += value
	}
	return total
}

func passed() {
	var wg sync.WaitGroup
	perWorker := make([]uint32, 2)
	for id := 0; id < len(perWorker); id++ {
		wg.Add(1)
		go tally(id, perWorker, &wg)
	}
	wg.Wait()
	if sum(perWorker)%batch != 0 {
		panic("lost counts")
	}
}

func rows() {
	histograms := make([][]int64, 8)
	for id := range histograms {
		histograms[id] = make([]int64, 2)
	}
	fill := func(id int) func() {
		return func() {
			for bin := range histograms[id] {
				atomic.AddInt64(&histograms[id][bin], 1)
			}
		}
	}
	together(fill(4), fill(5))
}

func boxed() {
	var hits []*int64
	for len(hits) < 8 {
		hits = append(hits, new(int64))
	}
	together(func() { atomic.AddInt64(hits[4], 1) }, func() { atomic.AddInt64(hits[5], 1) })
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Getenv("RUN_S"), 64)
	deadline = time.Now().Add(time.Duration(seconds * float64(time.Second)))
	switch os.Args[1] {
	case "traffic":
		t := metrics.Listener(1)
		together(func() { t.Received(1) }, func() { t.Sent(1) })
	case "striped":
		s := metrics.NewStriped("requests", 2)
		together(func() { s.Add(0) }, func() { s.Add(1) })
		if s.Sum()%batch != 0 {
			panic("lost counts")
		}
	case "table":
		t := new(pool.Table[int])
		together(func() { t.Put(0, 1) }, func() { t.Put(1, 1) })
	case "locks":
		l := new(pool.Locks)
		together(func() { l.Touch(0) }, func() { l.Touch(1) })
	case "totals":
		together(func() { atomic.AddInt32(&totals.accepted, 1) }, func() { atomic.AddInt32(&totals.refused, 1) },
			func() { atomic.AddInt32(&totals.dropped, 1) })
	case "served":
		together(func() { atomic.AddUint64(&served[0], 1) }, func() { atomic.AddUint64(&served[1], 1) })
	case "limit":
		l := &limiter{100, 0}
		together(func() { atomic.AddInt64(&l.used, 1) }, func() {
			if atomic.LoadInt64(&l.limit) == 0 {
				panic("no limit")
			}
		})
	case "passed":
		passed()
	case "rows":
		rows()
	case "boxed":
		boxed()
	}
	fmt.Println(rounds[16], "rounds")
}

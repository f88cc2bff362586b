// SPDX-License-Identifier: GPL-2.0-only

// Package metrics counts what the gateway does.
package metrics

import "sync/atomic"

// Traffic is for one listener.
type Traffic struct {
	Name string `json:"name"` // as configured
	// Bytes in each direction.
	in, out uint32 // since the start
	errors  atomic.Uint32
}

// Striped is a counter with a cell for each worker.
type Striped struct {
	label string         // for the log
	cells []atomic.Int64 // never resized
}

var defaults = []Traffic{
	{"http", 0, 0, atomic.Uint32{}},
	{
		"https",
		0,
		0, // nothing yet
		atomic.Uint32{},
	},
}

-- SPDX-License-Identifier: GPL-2.0-only
-- A recording, version 1. docs/recordings.md describes it. Add to it; never change what is here.

CREATE TABLE meta (
	key TEXT PRIMARY KEY,	-- memwatch, started_at, complete, model, report, calibration, judged_with, health
	value
);

CREATE TABLE cpus (
	cpu INTEGER PRIMARY KEY,
	core INTEGER,
	socket INTEGER,
	node INTEGER
);

CREATE TABLE processes (
	id INTEGER PRIMARY KEY,	-- an exec starts a new one
	pid INTEGER NOT NULL,
	name TEXT
);

CREATE TABLE threads (
	id INTEGER PRIMARY KEY,
	process_id INTEGER NOT NULL REFERENCES processes,
	tid INTEGER NOT NULL
);

-- One instruction. The names are of the innermost frame in the program's own source.
CREATE TABLE symbols (
	id INTEGER PRIMARY KEY,
	process_id INTEGER NOT NULL REFERENCES processes,
	address INTEGER NOT NULL,
	module TEXT,
	module_offset INTEGER,
	function TEXT,
	file TEXT,
	line INTEGER
);

-- A variable, the blocks of one allocation site, or else memory of one type or mapping.
CREATE TABLE objects (
	id INTEGER PRIMARY KEY,
	process_id INTEGER NOT NULL REFERENCES processes,
	label TEXT NOT NULL,	-- a short name for it
	storage TEXT,
	name TEXT,
	type TEXT,
	size INTEGER,
	allocated_at TEXT
);

CREATE TABLE allocation_frames (
	object_id INTEGER NOT NULL REFERENCES objects,
	depth INTEGER NOT NULL,	-- 0 called the allocator
	symbol_id INTEGER NOT NULL REFERENCES symbols
);

-- An instruction, with the object that it used. Without one, object_id is NULL.
CREATE TABLE uses (
	id INTEGER PRIMARY KEY,
	symbol_id INTEGER NOT NULL REFERENCES symbols,
	object_id INTEGER REFERENCES objects,
	field TEXT
);

-- A call, and the one that led to it.
CREATE TABLE calls (
	id INTEGER PRIMARY KEY,
	symbol_id INTEGER NOT NULL REFERENCES symbols,
	caller_id INTEGER REFERENCES calls
);

CREATE TABLE samples (
	time INTEGER NOT NULL,	-- nanoseconds since the start
	thread_id INTEGER NOT NULL REFERENCES threads,
	cpu INTEGER,
	use_id INTEGER NOT NULL REFERENCES uses,
	caller_id INTEGER REFERENCES calls,	-- few samples have a stack
	origin INTEGER NOT NULL REFERENCES origins,
	write INTEGER,		-- NULL without a data access
	address INTEGER,
	weight INTEGER NOT NULL,	-- nanoseconds: a timer's period, or period times latency; 0 for a hit
	-- The rest is NULL unless hardware gave it.
	period INTEGER,		-- the accesses that the sample stands for
	latency INTEGER,	-- cycles
	level INTEGER REFERENCES levels,
	tlb_miss INTEGER,
	locked INTEGER,
	hitm INTEGER
);

-- An earlier access that a timer sample may have waited for, such as a store before a fence. In order of sample.
CREATE TABLE candidates (
	sample_id INTEGER NOT NULL,	-- a rowid of samples
	use_id INTEGER NOT NULL REFERENCES uses,
	write INTEGER NOT NULL,
	address INTEGER
);

-- A store that probes found to run before an instruction that waits for stores, such as an unlock.
CREATE TABLE waits (
	symbol_id INTEGER NOT NULL REFERENCES symbols,
	store_id INTEGER NOT NULL REFERENCES symbols,
	share REAL NOT NULL,	-- of the instruction's runs that came after this store
	PRIMARY KEY (symbol_id, store_id)
);

-- The instructions that share a line, or may. In a profile, such a candidate or store takes the time.
CREATE TABLE contended (
	symbol_id INTEGER PRIMARY KEY REFERENCES symbols,
	blame INTEGER NOT NULL	-- 1 for an undecided suspect, 2 for a confirmed one
);

CREATE TABLE origins (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
-- A snoop sample is of an event that picks out HITM loads, which the hardware samples count as well.
INSERT INTO origins VALUES (0, 'timer'), (1, 'watchpoint'), (2, 'probe'), (3, 'hardware'), (4, 'snoop');

CREATE TABLE levels (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO levels VALUES (1, 'l1'), (2, 'lfb'), (3, 'l2'), (4, 'l3'), (5, 'local_cache'),
	(6, 'remote_cache'), (7, 'local_dram'), (8, 'remote_dram'), (9, 'pmem'), (10, 'cxl'), (11, 'uncached');

-- A populated channel's commands in the interval that ends at time. A read or write is 64 bytes.
CREATE TABLE counters (
	time INTEGER NOT NULL,
	duration INTEGER NOT NULL,
	socket INTEGER NOT NULL,
	channel TEXT NOT NULL,
	reads INTEGER,
	writes INTEGER,
	activates INTEGER,
	precharges INTEGER
);

-- What `report --rejudge` reads: every record that the detectors were given, in compressed chunks.
CREATE TABLE stream (
	id INTEGER PRIMARY KEY,	-- 1, 2, 3 and so on
	records BLOB NOT NULL
);

-- The mapped files that names came from. One without a build id is known by its size and time.
CREATE TABLE images (
	id INTEGER PRIMARY KEY,	-- as in the stream's mappings
	build_id TEXT,
	size INTEGER,
	modified_at INTEGER
);

CREATE VIEW accesses AS
SELECT time / 1e9 AS seconds, pid, tid, cpu, origins.name AS origin,
	CASE write WHEN 0 THEN 'read' WHEN 1 THEN 'write' END AS op,
	samples.address, weight, period, latency, levels.name AS level, tlb_miss, locked, hitm,
	function, file, line, label AS object, field
FROM samples
JOIN origins ON origins.id = origin
JOIN threads ON threads.id = thread_id
JOIN processes ON processes.id = threads.process_id
JOIN uses ON uses.id = use_id
JOIN symbols ON symbols.id = symbol_id
LEFT JOIN objects ON objects.id = object_id
LEFT JOIN levels ON levels.id = level;

CREATE VIEW allocation_stacks AS
SELECT object_id, label AS object, depth, function, file, line, module
FROM allocation_frames
JOIN objects ON objects.id = object_id
JOIN symbols ON symbols.id = symbol_id;

CREATE VIEW bandwidth AS
SELECT time / 1e9 AS seconds, socket, channel,
	64.0 * reads / duration AS read_gb_per_s,
	64.0 * writes / duration AS write_gb_per_s,
	1 - 1.0 * activates / (reads + writes) AS row_hit_ratio,
	1.0 * precharges / (reads + writes) AS row_conflict_ratio
FROM counters;

CREATE VIEW findings AS
SELECT item.key + 1 AS rank,
	json_extract(item.value, '$.id') AS id,
	json_extract(item.value, '$.kind') AS kind,
	json_extract(item.value, '$.pid') AS pid,
	json_extract(item.value, '$.cost.time_share') AS time_share,
	coalesce(json_extract(item.value, '$.object.name'), json_extract(item.value, '$.object.allocated_at'),
		json_extract(item.value, '$.object.type')) AS object,
	json_extract(item.value, '$.accesses[0].function') AS function,
	json_extract(item.value, '$.accesses[0].file') AS file,
	json_extract(item.value, '$.accesses[0].line') AS line,
	json_extract(item.value, '$.advice') AS advice,
	item.value AS json
FROM meta, json_each(meta.value, '$.findings') AS item
WHERE meta.key = 'report';

// SPDX-License-Identifier: GPL-2.0-only
// A machine's profile, as calibrate measured it. docs/machine.md has its keys.
"use strict";

const NOISY_SPREAD = 0.15;
const DIRECTIONS = ["read", "write", "mixed"];
const PAGE_KINDS = ["small", "huge"];
const LINE_STATES = {
	hit_modified: "The thread wrote it.",
	hit_exclusive: "The thread read it.",
	hit_shared: "Another thread wrote it, and this one read it.",
	hit_owned: "The thread wrote it, and another read it.",
	miss_modified: "Another thread wrote it.",
	miss_exclusive: "Another thread read it.",
	miss_shared: "A second thread wrote it, and a third read it.",
	miss_invalid: "It is in no cache.",
};

const nanoseconds = value => known(value) ? `${fixed(value, 1)} ns` : UNMEASURED;
const bandwidthColumn = (title, rateOf) => ({title, value: row => gigabytes(rateOf(row)), show: value => fixed(value, 1)});

// Its rows come in their own order.
function figureCard(label, rows, columns, remark) {
	const table = sortableTable({label, columns});
	table.show(rows);
	return rows.length > 0 && html("div.card", html("h3", label), table.element, remark && note(remark));
}

function levelsSection(machine) {
	const idle = Object.entries(machine.dram_latency).map(([locality, {ns, cycles}]) =>
		`Idle ${locality} DRAM ${known(ns) ? `takes ${count(ns)} ns, or ${count(cycles)} cycles` : "could not be measured"}.`);
	return [
		machine.cut_short && warning("time ran out, so some figures are missing or rest on fewer trials."),
		machine.spread > NOISY_SPREAD && warning("the machine is noisy; stop other work, and calibrate again."),
		figureCard("Levels", Object.entries(machine.levels).map(([name, level]) => ({name, ...level})), [
			{title: "Level", text: true, value: level => level.name.toUpperCase()},
			{title: "Working set", value: level => level.working_set, show: bytes},
			{title: "Latency", value: level => level.latency_ns, show: nanoseconds},
			{title: "Ways", value: level => level.ways, show: count},
			{title: "Stated ways", value: level => level.stated_ways, show: count},
			...["core", "socket"].flatMap(who => DIRECTIONS.map(direction => bandwidthColumn(`A ${who}, ${direction}`, level => level[who][direction]))),
		], ["Bandwidths are peaks, in GB/s.", ...idle].join(" ")),
		machine.sockets.length > 1 && figureCard("Each socket's DRAM", machine.sockets, [
			{title: "Socket", text: true, value: socket => socket.socket},
			...DIRECTIONS.map(direction => bandwidthColumn(`GB/s ${direction}`, socket => socket[direction])),
		]),
	];
}

function pagesSection({tlb, page_costs: costs}) {
	const columnsOf = order => PAGE_KINDS.map(kind => ({title: `${order}, ${kind}`, value: row => row[order.toLowerCase()][`${kind}_ns`], show: nanoseconds}));
	return tlb && [
		figureCard("TLB", PAGE_KINDS.map(kind => ({kind, ...tlb[kind]})), [
			{title: "Pages", text: true, value: row => row.kind},
			{title: "Reach", value: row => row.reach, show: reach => known(reach) ? bytes(reach) : UNMEASURED},
			{title: "A miss, at least", value: row => row.miss_ns, show: nanoseconds},
		], tlb.host_splits && "The host backs huge pages with small ones, so they only shorten a miss."),
		figureCard("One load, in small and in huge pages", costs, [
			{title: "Among", value: row => row.bytes, show: bytes},
			...["Dependent", "Independent", "Strided", "Sequential"].flatMap(columnsOf),
		]) || note("Small against huge pages was not measured, for want of huge pages, memory or time."),
	];
}

// A state that was not measured keeps its place, so that each looks the same in every chart.
function curveChart(title, curves, op) {
	const series = Object.keys(LINE_STATES).map(state =>
		({name: state, points: (curves[`${op}_${state}`] ?? []).map(point => [point.bytes, gigabytes(point.bandwidth)])}));
	return lineChart({title, series, height: 300,
		x: {label: "for each thread", log: true, format: bytes}, y: {label: "GB/s of all threads", log: true}});
}

function coherenceSection({coherence, cores_moved: moved}) {
	return coherence?.length > 0 && [
		moved && warning("the distance between the cores changed meanwhile, as when a hypervisor moves them. Each chart holds for one placement."),
		html("p", "Each thread loads or stores a chunk once. A curve is for what happened to the chunk before:"),
		html("dl.method", Object.entries(LINE_STATES).map(([state, meaning]) => [html("dt", state), html("dd", meaning)])),
		coherence.map(({threads, curves}) => html("div.card", html("h3", plural(threads, "thread")),
			html("div.charts", curveChart("Loads", curves, "load"), curveChart("Stores", curves, "store")))),
	];
}

function coreMatrix(pairs) {
	const cpus = [...new Set(pairs.flatMap(pair => [pair.from, pair.to]))].sort((a, b) => a - b);
	const times = new Map(pairs.flatMap(({from, to, ns}) => [[`${from} ${to}`, ns], [`${to} ${from}`, ns]]));
	return html("div.card", html("h3", "Core to core"), note("The nanoseconds to hand a line from one CPU to another."),
		matrix("Core to core", cpus, cpu => `CPU ${cpu}`, (from, to) => times.get(`${from} ${to}`)));
}

function sharingSection(machine) {
	const costs = Object.entries(machine.line_costs).map(([name, cost]) => ({name, ...cost})).filter(cost => known(cost.alone_ns));
	const pairs = machine.core_to_core?.pairs ?? [];
	return [
		figureCard("One access to a line", costs, [
			{title: "Access", text: true, value: cost => cost.name},
			{title: "Alone", value: cost => cost.alone_ns, show: nanoseconds},
			{title: "Contended", value: cost => cost.contended_ns, show: nanoseconds},
		]),
		pairs.length ? coreMatrix(pairs) : note("Core to core was not measured: it takes two cores."),
	];
}

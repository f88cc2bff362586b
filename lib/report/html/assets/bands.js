// SPDX-License-Identifier: GPL-2.0-only
// The diagram's address axis: the stretches of memory in use, with the gaps between them folded.
"use strict";

const MAX_BANDS = 24;
const PAGE_SIZE = 4096;
// A gap is folded if it is this many times the usual one around it. Chance makes up to about 20.
const FOLD_FACTOR = 64;
// An object with this share of the points gets a band of its own.
const OWN_BAND_SHARE = 0.02;
// Room for the marks at the first and the last address.
const MARGIN = 0.01;

// The points come sorted by process and address; points.c gives the encoding.
function decodePoints(json) {
	const threads = json.threads.map(([process, pid, tid]) => ({process, pid, tid})), unnamed = {};
	let previous = 0n;
	return {
		length: json.address.length,
		address: BigUint64Array.from(json.address, step => previous = typeof step === "string" ? BigInt(step) : previous + BigInt(step)),
		thread: json.thread.map(index => threads[index]),
		seconds: Float64Array.from(json.microseconds, time => time / 1e6),
		use: json.use.map(code => json.uses[code >> 2] ?? unnamed),
		write: Uint8Array.from(json.use, code => code & 1),
		byProbe: Uint8Array.from(json.use, code => code >> 1 & 1),
	};
}

function selectPoints({length, ...columns}, isWanted) {
	const wanted = Array.from({length}, (_, i) => isWanted(i));
	const selected = Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, column.filter((_, i) => wanted[i])]));
	return {...selected, length: selected.address.length};
}

// From each point's address to the one before. No address lies before a process's first.
const gapsOf = ({address, thread}) => Float64Array.from(thread, ({process}, i) =>
	process === thread[i - 1]?.process ? Number(address[i] - address[i - 1]) : Infinity);

// Where the points from `first` up to `end` are best folded, if anywhere.
function widestGap(points, first, end) {
	const gaps = points.gap.subarray(first + 1, end), size = greatest(gaps);
	if (size < PAGE_SIZE)
		return {first, end, size: 0};
	const steps = gaps.filter(gap => gap > 0).sort();
	const folds = size >= FOLD_FACTOR * steps[(steps.length - 1) >> 1] || size >= sum(steps) / 2;
	return {first, end, size: folds ? size : 0, at: first + 1 + gaps.indexOf(size)};
}

// Where each large object begins and ends, unless that is within a cache line.
function edgesOfObjects(points) {
	const objects = new Map();
	points.use.forEach(({object}, i) => {
		if (!objects.has(object))
			objects.set(object, {first: i, count: 0});
		objects.get(object).end = i + 1;
		objects.get(object).count++;
	});
	return [...objects.values()].filter(each => each.count >= OWN_BAND_SHARE * points.length)
		.sort((a, b) => b.count - a.count).flatMap(each => [each.first, each.end])
		.filter(i => i > 0 && i < points.length && points.address[i] >> 6n !== points.address[i - 1] >> 6n);
}

// Processes never share a band, however many there are.
function cutIntoStretches(points) {
	const cuts = new Set(edgesOfObjects(points).slice(0, MAX_BANDS / 2));
	points.gap.forEach((gap, i) => gap === Infinity && cuts.add(i));
	const starts = [...cuts].sort((a, b) => a - b);
	const stretches = starts.map((first, i) => widestGap(points, first, starts[i + 1] ?? points.length));
	while (stretches.length < MAX_BANDS) {
		const widest = stretches.reduce((a, b) => b.size > a.size ? b : a);
		if (!widest.size)
			break;
		stretches.splice(stretches.indexOf(widest), 1,
			widestGap(points, widest.first, widest.at), widestGap(points, widest.at, widest.end));
	}
	return stretches;
}

function labelOfBand(points, {first, end}) {
	const objects = [...groupBy(points.use.slice(first, end), use => use.object ?? "unknown")];
	const [name] = objects.reduce((a, b) => b[1].length > a[1].length ? b : a);
	return objects.length > 1 ? `${name} +${objects.length - 1}` : name;
}

// Gives each band a `top` and a `height`, and each point a `y`, on a scale from 0 to 1. Busy bands are taller.
function layOutBands(points) {
	points.gap = gapsOf(points);
	const bands = cutIntoStretches(points).map(({first, end}) => {
		const start = points.address[first] & ~63n;
		return {first, end, start, pid: points.thread[first].pid, label: labelOfBand(points, {first, end}),
			size: Number((points.address[end - 1] | 63n) + 1n - start),
			weight: 0.04 + Math.sqrt((end - first) / points.length)};
	});
	const total = sum(bands.map(band => band.weight)), fold = 0.012 / Math.max(1, bands.length / 10);
	let top = MARGIN;
	points.y = new Float64Array(points.length);
	for (const band of bands) {
		band.top = top;
		band.height = band.weight / total * (1 - 2 * MARGIN - fold * (bands.length - 1));
		band.place = address => band.top + band.height * Number(address - band.start) / band.size;
		for (let i = band.first; i < band.end; i++)
			points.y[i] = band.place(points.address[i]) + band.height / band.size / 2;
		top += band.height + fold;
	}
	return bands;
}

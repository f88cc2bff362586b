// SPDX-License-Identifier: GPL-2.0-only
// A contended cache line, byte by byte: its fields above, and a row for each thread.
"use strict";

const LINE_SIZE = 64;
const MAX_LINE_THREADS = 16;
// In a window as narrow as one of these, the line is folded in half once more.
const FOLDS = [900, 500].map(width => matchMedia(`(max-width: ${width}px)`));

const sizeOfLine = finding => finding.line_size > LINE_SIZE ? 2 * LINE_SIZE : LINE_SIZE;
const covers = (access, byte) => byte >= access.offset && byte < access.offset + (access.size || 1);

// Such as "0-7, 16".
function byteRanges(offsets) {
	const has = new Set(offsets);
	return offsets.filter(byte => !has.has(byte - 1)).map(first => {
		let last = first;
		while (has.has(last + 1))
			last++;
		return last > first ? `${first}-${last}` : String(first);
	}).join(", ");
}

function bytesOf(accesses) {
	return [...Array(2 * LINE_SIZE).keys()].filter(byte => accesses.some(access => covers(access, byte)));
}

const nameOfData = access => access.field ?? access.variable;

// Each has a letter, since most are too narrow for their names.
function fieldsOf(finding) {
	const named = finding.accesses.filter(nameOfData).sort((a, b) => a.offset - b.offset);
	return [...groupBy(named, nameOfData)].map(([name, accesses], i) =>
		({name, bytes: bytesOf(accesses), key: String.fromCharCode(97 + i % 26) + "′".repeat(i / 26)}));
}

// About two letters fit over a byte, and the end of a name says most.
const shortName = (name, nrBytes) => name.length < 2 * nrBytes - 1 ? name : name.split(/\.|->/).pop();

function fieldRow(fields, offsets) {
	const owners = offsets.map(byte => fields.find(field => field.bytes.includes(byte)));
	return html("tr.fields", html("th", {scope: "row"}, "field"), owners.map((field, i) => {
		if (i && owners[i - 1] === field)
			return null;
		let span = 1;
		while (i + span < owners.length && owners[i + span] === field)
			span++;
		if (!field)
			return html("td", {colspan: span});
		return html("td.field", {colspan: span, title: field.name}, html("b", field.key), span > 3 && ` ${shortName(field.name, span)}`);
	}));
}

function byteCell(finding, accesses, byte) {
	const here = accesses.filter(access => covers(access, byte));
	const title = [`byte ${byte}`, ...new Set(here.map(nameOfData).filter(Boolean))].join(": ");
	if (here.some(access => access.op === "write"))
		return html("td.byte.written", {title}, "W");
	if (here.length)
		return html("td.byte.read", {title}, "r");
	return html("td.byte", {title}, finding.unwatched_bytes?.includes(byte) ? "?" : "·");
}

function drawBytes(finding, threads, fields, offsets) {
	return html("table.line",
		html("colgroup", html("col.label"), html("col", {span: offsets.length})),
		html("tr.ruler", html("th", {scope: "row"}, "byte"),
			offsets.filter(byte => byte % 8 === 0).map(byte => html("th", {colspan: 8, scope: "col"}, byte))),
		fields.length > 0 && fieldRow(fields, offsets),
		threads.slice(0, MAX_LINE_THREADS).map(({label, accesses}) =>
			html("tr", html("th", {scope: "row"}, label()), offsets.map(byte => byteCell(finding, accesses, byte)))));
}

// The first of several threads that do the same stands for them all.
function threadRow(finding, {index, threads, label}) {
	const {tid} = finding.accesses[index];
	return {threads, accesses: finding.accesses.filter(access => access.tid === tid),
		label: () => threads > 1 ? label : namedThreadLabel(tid, label.startsWith("tid ") ? tid : label)};
}

function drawLine(finding, rows) {
	const threads = rows.map(row => threadRow(finding, row));
	const fields = fieldsOf(finding), tables = html("div"), offsets = [...Array(sizeOfLine(finding)).keys()];
	const draw = () => {
		const perRow = LINE_SIZE >> FOLDS.filter(fold => fold.matches).length;
		refill(tables, [...groupBy(offsets, byte => Math.floor(byte / perRow)).values()].map(row => drawBytes(finding, threads, fields, row)));
	};
	draw();
	FOLDS.forEach(fold => fold.addEventListener("change", draw));
	return html("figure", tables,
		threads.length > MAX_LINE_THREADS && note(`And ${plural(sum(threads.slice(MAX_LINE_THREADS).map(row => row.threads)), "more thread")}.`),
		html("figcaption.legend",
			html("span", html("b.key.written", "W"), "written"), html("span", html("b.key.read", "r"), "only read"),
			html("span", html("b.key", "·"), "not in use"),
			finding.unwatched_bytes?.length > 0 && html("span", html("b.key", "?"), "not seen"),
			fields.map(field => html("span", html("b.key.field", field.key), html("code", field.name), html("span.bytes", byteRanges(field.bytes))))));
}

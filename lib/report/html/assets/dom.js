// SPDX-License-Identifier: GPL-2.0-only
// Building elements and wording numbers. Strings only ever become text nodes.
"use strict";

function fill(node, classes, children) {
	node.classList.add(...classes);
	for (const child of children.flat(Infinity)) {
		if (child === null || child === undefined || child === false || child === "")
			continue;
		if (child.constructor !== Object) {
			node.append(child);
			continue;
		}
		for (const [name, value] of Object.entries(child)) {
			if (typeof value === "function")
				node.addEventListener(name, value);
			else if (name.startsWith("--"))
				node.style.setProperty(name, value);
			else if (value !== null && value !== undefined)
				node.setAttribute(name, value);
		}
	}
	return node;
}

// html("p.note", {title: "...", click: handler, "--share": 0.5}, "text", [more, children])
function html(selector, ...children) {
	const [tag, ...classes] = selector.split(".");
	return fill(document.createElement(tag), classes, children);
}

function svg(selector, ...children) {
	const [tag, ...classes] = selector.split(".");
	return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

function refill(node, ...children) {
	node.replaceChildren();
	return fill(node, [], children);
}

const button = (label, click, ...more) => html("button", {type: "button", click}, label, more);
const note = (...children) => html("p.note", children);
const warning = text => html("p.warning", html("b", "Warning: "), text);
const scroller = (label, child) => html("div.scroller", {tabindex: 0, role: "group", "aria-label": label}, child);
const bar = share => html("span.bar", {"--share": clamp(share, 0, 1), "aria-hidden": true});

// Sentences quote names in backticks.
const prose = text => String(text ?? "").split("`").map((part, i) => i % 2 ? html("code", part) : part);

const known = value => Number.isFinite(value);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sum = values => values.reduce((total, value) => total + (value ?? 0), 0);
const greatest = values => values.reduce((most, value) => value > most ? value : most, 0);

function groupBy(items, keyOf) {
	const groups = new Map();
	items.forEach((item, index) => {
		const key = keyOf(item, index);
		if (!groups.has(key))
			groups.set(key, []);
		groups.get(key).push(item);
	});
	return groups;
}

const UNMEASURED = "–";
const WHOLE_NUMBERS = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const count = value => known(value) ? WHOLE_NUMBERS.format(value) : UNMEASURED;
const fixed = (value, digits) => known(value) ? value.toFixed(digits) : UNMEASURED;
const percent = (share, digits = 0) => known(share) ? `${fixed(100 * share, digits)}%` : UNMEASURED;
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const hex = address => `0x${address.toString(16)}`;

function bytes(size) {
	// What would round to 1024 takes the next unit.
	const power = clamp(Math.floor(Math.log2(size * 1024 / 1023.95) / 10), 0, 4);
	return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// A thread has the same colour and mark throughout the report. 8 colours and 7 marks make 56 pairs.
const NR_COLOURS = 8;
const MARKS = [
	{glyph: "●", covers: (x, y, r) => Math.hypot(x, y) <= r + 0.3},
	{glyph: "✚", covers: (x, y, r) => Math.min(Math.abs(x), Math.abs(y)) <= r / 4},
	{glyph: "▲", covers: (x, y, r) => 2 * Math.abs(x) <= y + r},
	{glyph: "■", covers: () => true},
	{glyph: "✖", covers: (x, y, r) => Math.abs(Math.abs(x) - Math.abs(y)) <= r / 4},
	{glyph: "◆", covers: (x, y, r) => Math.abs(x) + Math.abs(y) <= r},
	{glyph: "▼", covers: (x, y, r) => 2 * Math.abs(x) <= r - y},
];
const threadStyles = new Map();

function styleOfThread(tid) {
	if (!threadStyles.has(tid))
		threadStyles.set(tid, threadStyles.size);
	return threadStyles.get(tid);
}

function namedThreadLabel(tid, name) {
	const style = styleOfThread(tid);
	return html("span.thread",
		html(`span.mark.colour${style % NR_COLOURS}`, {"aria-hidden": true}, MARKS[style % MARKS.length].glyph),
		String(name));
}

const threadLabel = tid => namedThreadLabel(tid, tid);

// SPDX-License-Identifier: GPL-2.0-only
// A table that sorts by any column, and shows its first rows until asked for the rest.
"use strict";

const FIRST_ROWS = 10;

// Scrolls until `element` is `top` pixels down the window. The document grows if it is too short for that.
function keepAt(element, top) {
	const root = document.documentElement, wanted = scrollY + element.getBoundingClientRect().top - top;
	root.style.setProperty("--least-height", `${Math.ceil(wanted + innerHeight)}px`);
	scrollTo(scrollX, wanted);
}

// A column is {title, value(row), show(value, row), text, help}. One with no value in any row is left out.
// Without `sortBy`, the rows start in their own order. `keyOf` tells the same row again among new ones.
function sortableTable({label, columns, sortBy, isSelected = () => false, keyOf = row => row}) {
	const head = html("tr"), body = html("tbody"), footer = html("p.note");
	const element = html("div", scroller(label, html("table.data", {"aria-label": label}, html("thead", head), body)), footer);
	let rows = [], sorted = columns[sortBy], descending = true, expanded = false, shown = [], held = null;

	const headers = new Map(columns.map(column => [column,
		html(column.text ? "th.text" : "th", {scope: "col", title: column.help}, button(column.title, () => {
			descending = column === sorted ? !descending : !column.text;
			sorted = column;
			draw();
		}))]));
	const more = button("", () => {
		expanded = !expanded;
		draw();
	});

	// What was not measured comes last either way.
	function compare(left, right) {
		const a = sorted.value(left) ?? null, b = sorted.value(right) ?? null;
		if (a === null || b === null)
			return (a === null) - (b === null);
		return (sorted.text ? String(a).localeCompare(b, "en", {numeric: true}) : a - b) * (descending ? -1 : 1);
	}

	function draw() {
		const present = columns.filter(column => rows.some(row => (column.value(row) ?? null) !== null));
		shown = (sorted ? [...rows].sort(compare) : rows).filter((row, i) => expanded || i < FIRST_ROWS || isSelected(row) || keyOf(row) === held?.key);
		for (const [column, header] of headers) {
			header.hidden = !present.includes(column);
			header.setAttribute("aria-sort", column !== sorted ? "none" : descending ? "descending" : "ascending");
		}
		refill(body, shown.map(row => html(isSelected(row) ? "tr.selected" : "tr", present.map(column =>
			html(column.text ? "td.text" : "td", (column.show ?? String)(column.value(row), row))))));
		more.textContent = expanded ? "Show fewer" : `Show all ${count(rows.length)}`;
		more.hidden = rows.length <= FIRST_ROWS;
		empty.hidden = rows.length > 0;
	}

	// A choice redraws this table and resizes those above it. The row must stay under the pointer, with the focus.
	body.addEventListener("click", ({target}) => {
		const cell = target.closest("button")?.closest("td");
		held = cell && {key: keyOf(shown[cell.parentNode.sectionRowIndex]), column: cell.cellIndex, top: cell.getBoundingClientRect().top};
	}, {capture: true});
	body.addEventListener("click", () => {
		const cell = held && body.rows[shown.findIndex(row => keyOf(row) === held.key)]?.cells[held.column];
		if (cell) {
			cell.querySelector("button").focus({preventScroll: true});
			keepAt(cell, held.top);
		}
		held = null;
	});

	const empty = html("span", "Nothing matches the filter.");
	head.append(...headers.values());
	footer.append(more, empty);
	return {
		element,
		show(newRows) {
			rows = newRows;
			draw();
		},
	};
}

// A number for each pair of `ends`, shaded by its size.
function matrix(label, ends, labelOf, valueOf) {
	const most = greatest(ends.flatMap(from => ends.map(to => valueOf(from, to))));
	const cell = (from, to, value = valueOf(from, to)) =>
		html("td", {"--share": value / most || 0, title: `from ${from} to ${to}`}, value ? count(value) : from !== to && "·");
	return scroller(label, html("table.matrix",
		html("tr", html("th.note", "from ↓ to →"), ends.map(end => html("th", {scope: "col"}, labelOf(end)))),
		ends.map(from => html("tr", html("th", {scope: "row"}, labelOf(from)), ends.map(to => cell(from, to))))));
}

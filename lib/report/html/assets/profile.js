// SPDX-License-Identifier: GPL-2.0-only
// The tables of functions, of objects, and of both by thread. A choice in one narrows the others.
"use strict";

const showShare = share => [bar(share), html("span.figure", percent(share, 1))];

// A mean is weighted by loads when rows are merged; the rest add up.
const FIGURES = [
	{key: "time_share", title: "Time", show: showShare, help: "Share of the timer's samples"},
	{key: "latency_share", title: "Latency", show: showShare, help: "Share of all load latency"},
	{key: "samples", title: "Samples"},
	{key: "mean_latency", title: "Cycles", mean: true, help: "Mean latency of a load"},
	{key: "latency_factor", title: "Factor", mean: true, show: value => fixed(value, 2), help: "Mean latency over that of all loads"},
	{key: "loads", title: "Loads", help: "Estimated from the samples, as are the counts to the right"},
	{key: "local_read_misses", title: "Local reads", help: "Read misses that local memory served"},
	{key: "remote_read_misses", title: "Remote reads", help: "Read misses that another node served"},
	{key: "local_write_misses", title: "Local writes", help: "Write misses that local memory served"},
	{key: "remote_write_misses", title: "Remote writes", help: "Write misses that another node served"},
	{key: "tlb_misses", title: "TLB misses"},
	{key: "cache_transfers", title: "Transfers", help: "Lines that came from another core's cache"},
];

const columnOf = figure => ({show: count, value: row => row[figure.key], ...figure});

function mergeRows(rows) {
	const merged = {...rows[0]}, weightOf = row => row.loads ?? row.samples;
	for (const {key, mean} of FIGURES) {
		const measured = rows.filter(row => known(row[key]));
		if (measured.length)
			merged[key] = mean ? sum(measured.map(row => row[key] * weightOf(row))) / sum(measured.map(weightOf)) :
				sum(measured.map(row => row[key]));
	}
	return merged;
}

function facetColumn(facet, title, filter, detailOf = () => null) {
	const choice = (label, row, more) => button(label, () => filter.toggle(facet, row), {"aria-pressed": filter.has(facet, row)}, more);
	return {title, text: true, value: FACETS[facet].name, show: (name, row) => facet === "thread" ? choice(threadLabel(name), row) :
		html("div.name", choice(name, row, {title: name}), detailOf(row) && html("span.note", {title: detailOf(row)}, ` ${detailOf(row)}`))};
}

// `facet` is what its rows are of, or null for the rows that the others are sums of.
function profileTable(profile, filter, title, facet, names) {
	const {rows, omitted} = profile.views[facet ?? "use"], uses = profile.views.use;
	const figures = FIGURES.filter(({key}) => !(key in profile.unavailable));
	const ranking = figures.findIndex(({key}) => key === "latency_share");
	const remark = note(), table = sortableTable({
		label: title,
		columns: [...names, ...figures.map(columnOf)],
		sortBy: names.length + Math.max(ranking, 0),
		isSelected: row => facet && filter.has(facet, row),
		keyOf: row => facet ? row[`${facet}_id`] : row,
	});

	function update() {
		const others = filter.active().filter(other => other !== facet);
		const passing = uses.rows.filter(row => others.every(other => filter.has(other, row)));
		if (!others.length)
			table.show(rows);
		else
			table.show(facet ? [...groupBy(passing, row => row[`${facet}_id`]).values()].map(mergeRows) : passing);
		if (others.length)
			refill(remark, uses.omitted > 0 && `This leaves out the ${count(uses.omitted)} least costly combinations of function, object and thread.`);
		else
			refill(remark, omitted > 0 && `This leaves out the ${plural(omitted, "least costly row")}.`);
	}

	update();
	filter.watch(update);
	return html(facet ? "div.card" : "div.card.wide", html("h3", title), table.element, remark);
}

const LEVELS = {l1: "L1", lfb: "Fill buffer", l2: "L2", l3: "L3", local_cache: "Another core's cache", remote_cache: "Another socket's cache",
	local_dram: "Local DRAM", remote_dram: "Remote DRAM", pmem: "Persistent memory", cxl: "CXL memory"};

// The report has `counted` every sampled load. The profile has `levels` only of those that were recorded.
function levelTable(levels, counted) {
	const rows = Object.keys({...levels, ...counted})
		.map(level => ({name: LEVELS[level] ?? level, ...levels[level], samples: greatest([counted?.[level], levels[level]?.samples])}))
		.filter(row => row.samples > 0);
	const nrRecorded = sum(Object.values(levels).map(each => each.samples));
	const table = sortableTable({label: "Memory levels", sortBy: 1, columns: [
		{title: "Level", text: true, value: row => row.name},
		{title: "Share of samples", value: row => row.samples / sum(rows.map(each => each.samples)), show: showShare},
		...FIGURES.filter(({key}) => rows.some(row => key in row)).map(columnOf),
	]});
	table.show(rows);
	return html("div.card.wide", html("h3", "Where all loads found their data"), table.element,
		nrRecorded < sum(rows.map(row => row.samples)) && note(`Cycles and loads are of the ${count(nrRecorded)} samples that the other tables have.`));
}

function profileSection({profile, report}, filter) {
	if (!profile?.views.function.rows.length)
		return null;
	const whereIs = row => [row.file?.split("/").pop() ?? (row.function !== `[${row.module}]` && row.module), row.own && "memwatch's own"].filter(Boolean).join(", ");
	const pids = new Set(profile.views.object.rows.map(row => row.object_pid).filter(Boolean));
	const whatIs = row => [!`${row.object} `.startsWith(`${row.storage} `) && row.storage, row.size && bytes(row.size),
		pids.size > 1 && row.object_pid && `pid ${row.object_pid}`].filter(Boolean).join(", ");
	const missing = groupBy(FIGURES.filter(({key}) => key in profile.unavailable), ({key}) => profile.unavailable[key]);
	return [
		profile.caveats.map(warning),
		html("p.toolbar", html("span.note.hint", "Choose a name to filter the other tables and the diagram. Shares are always of the whole."), filter.chips()),
		html("loads" in profile.unavailable ? "div.tables.paired" : "div.tables.dense",
			profileTable(profile, filter, "Functions", "function", [facetColumn("function", "Function", filter, whereIs)]),
			profileTable(profile, filter, "Objects", "object", [facetColumn("object", "Object", filter, whatIs)]),
			profileTable(profile, filter, "By function, object and thread", null,
				[facetColumn("function", "Function", filter), facetColumn("object", "Object", filter), facetColumn("thread", "Thread", filter)]),
			profile.total.levels && levelTable(profile.total.levels, report.samples?.load_levels)),
		[...missing].map(([reason, figures]) => note(`Not measured: ${figures.map(({key}) => key.replaceAll("_", " ").replace("tlb", "TLB")).join(", ")}; ${reason}.`)),
	];
}

// SPDX-License-Identifier: GPL-2.0-only
// The time-address diagram's controls: zooming, tooltips and the choice of threads.
"use strict";

const MAX_LEGEND_THREADS = 32;
const LEAST_SECONDS = 1e-5;
const LEAST_HEIGHT = 1e-12;
const LEAST_DRAG = 6;

// The part of [low, high] from one fraction of it to another, kept within [0, limit].
function narrow(low, high, from, to, limit, least) {
	const size = clamp((high - low) * (to - from), Math.min(least, limit), limit);
	const start = clamp(low + (high - low) * from, 0, limit - size);
	return [start, start + size];
}

// For each process, the addresses that a finding is about. Each may map a shared line at its own.
function rangesOf(finding) {
	if (!isOfLine(finding))
		return new Map([[finding.pid, (finding.ranges ?? []).map(range => [BigInt(range.start), BigInt(range.end)])]]);
	const lineAt = address => [BigInt(address), BigInt(address) + BigInt(sizeOfLine(finding))];
	return new Map([...groupBy([finding, ...finding.accesses], each => each.pid)].map(([pid, those]) =>
		[pid, [...new Set(those.map(each => each.line_address ?? finding.line_address))].map(lineAt)]));
}

function isWithin(ranges, points) {
	return i => Boolean(ranges.get(points.thread[i].pid)?.some(([start, end]) => points.address[i] >= start && points.address[i] < end));
}

class Diagram {
	constructor(json, nrSamples, filter) {
		this.filter = filter;
		this.all = decodePoints(json);
		this.whole = {left: 0, right: 1.005 * greatest(this.all.seconds) || LEAST_SECONDS, top: 0, bottom: 1};
		this.canvas = html("canvas", {tabindex: 0, role: "img",
			"aria-label": "Sampled addresses over time. Plus and minus zoom, the arrows move, N steps through the samples, 0 resets."},
		this.handlers());
		this.tooltip = html("div.tooltip", {hidden: "", role: "status"});
		this.selection = html("div.selection", {hidden: ""});
		this.status = html("span.status", {role: "status"});
		this.kinds = html("select", {"aria-label": "Kind of access", change: () => this.paint()},
			[["", "Reads and writes"], ["0", "Reads"], ["1", "Writes"]].map(([value, name]) => html("option", {value}, name)));
		this.scope = html("span.chips");
		this.layOut(null);
		this.element = html("div", this.toolbar(), html("div.diagram", this.canvas, this.selection, this.tooltip),
			this.legend(json), this.notes(json, nrSamples));
		new ResizeObserver(() => this.paint()).observe(this.canvas);
		filter.watch(() => this.paint());
		addEventListener("themechange", () => this.paint());
	}

	// With a finding, the bands are of its memory alone, which may lie far apart among all of them.
	layOut(finding) {
		this.finding = finding;
		refill(this.scope, finding && button("only the finding's memory ✕", () => this.reset(), {title: "Show all memory"}));
		this.points = finding ? selectPoints(this.all, isWithin(rangesOf(finding), this.all)) : {...this.all};
		this.plot = new Plot(this.canvas, this.points, layOutBands(this.points));
		this.view = this.whole;
	}

	toolbar() {
		return html("p.toolbar",
			button("Zoom in", () => this.zoomIn()), button("Zoom out", () => this.zoom(2)), button("Reset", () => this.reset()),
			this.kinds, this.scope, this.filter.chips(), this.status);
	}

	legend(json) {
		const tids = [...new Set(json.threads.map(([, , tid]) => tid))];
		const shown = tids.slice(0, MAX_LEGEND_THREADS).sort((a, b) => a - b);
		const buttons = shown.map(tid => button(threadLabel(tid), () => this.filter.toggle("thread", {tid})));
		const mark = () => buttons.forEach((each, i) => each.setAttribute("aria-pressed", this.filter.has("thread", {tid: shown[i]})));
		mark();
		this.filter.watch(mark);
		return html("p.legend.threads", "Threads", buttons, tids.length > shown.length && `and ${count(tids.length - shown.length)} more`);
	}

	notes({samples, use, uses}, nrSamples) {
		const {length} = this.all, nrUnnamed = use.filter(code => code >> 2 >= uses.length).length;
		return [samples < nrSamples && note(`Each point is a sample. Of the ${count(nrSamples)} in the tables, ${count(nrSamples - samples)} have no known address, and are not drawn.`),
			length < samples && note(`Thinned to ${count(length)} of ${count(samples)} samples, drawn by lot. `,
				"A thread that rarely uses an object keeps more than its share. The tables count every sample."),
			nrUnnamed > 0 && note(`${plural(nrUnnamed, "point")} of the rarest instructions have no names, so a choice of function or object hides them.`),
			html("p.note.hint", "Addresses rise downwards. Unused ones are folded away, and each band has its own scale. ",
				"Drag a box or use Ctrl and the wheel to zoom. Keys: + and − zoom, arrows move, N steps through samples, 0 resets.")];
	}

	paint() {
		const {points, filter} = this, op = this.kinds.value;
		this.tooltip.hidden = true;
		this.stepped = -1;
		this.plot.paint(this.view, i => (op === "" || points.write[i] === Number(op)) && filter.passes(points.use[i], points.thread[i].tid));
		this.status.textContent = `${count(this.plot.visible.length)} of ${plural(this.all.length, "point")}`;
	}

	look(view) {
		this.view = view;
		this.paint();
	}

	// Takes fractions of the present view.
	crop(x0, x1, y0, y1) {
		const [left, right] = narrow(this.view.left, this.view.right, x0, x1, this.whole.right, LEAST_SECONDS);
		const [top, bottom] = narrow(this.view.top, this.view.bottom, y0, y1, 1, LEAST_HEIGHT);
		this.look({left, right, top, bottom});
	}

	zoom(factor, [x, y] = [0.5, 0.5]) {
		this.crop(x - x * factor, x + (1 - x) * factor, y - y * factor, y + (1 - y) * factor);
	}

	// Buttons and keys have no pointer to aim with, and the middle of the view is often unused memory.
	zoomIn() {
		const {points, plot} = this;
		// A finding's line is drawn byte by byte already, and all who share it should stay in sight.
		const height = this.finding && isOfLine(this.finding) ? 1 : 0.5;
		const places = plot.visible.map(i => plot.fractions(plot.x(points.seconds[i]), plot.y(points.y[i])));
		const offCentre = ([x, y]) => Math.max(Math.abs(x - 0.5) / 0.5, Math.abs(y - 0.5) / height);
		const nearest = places.reduce((a, b) => offCentre(b) < offCentre(a) ? b : a, places[0] ?? [0.5, 0.5]);
		const [x, y] = offCentre(nearest) < 0.49 ? [0.5, 0.5] : nearest;
		const top = clamp(y - height / 2, 0, 1 - height), left = clamp(x - 0.25, 0, 0.5);
		this.crop(left, left + 0.5, top, top + height);
	}

	canShow(finding) {
		const isWanted = isWithin(rangesOf(finding), this.all);
		return this.all.thread.some((_, i) => isWanted(i));
	}

	show(finding) {
		this.kinds.value = "";
		this.layOut(finding);
		this.filter.clear();
		this.canvas.scrollIntoView({block: "center"});
		this.canvas.focus();
	}

	reset() {
		if (this.finding)
			this.layOut(null);
		this.look(this.whole);
	}

	explain(i) {
		const {points, plot, tooltip} = this;
		tooltip.hidden = !(i >= 0);
		if (tooltip.hidden)
			return;
		const use = points.use[i], x = plot.x(points.seconds[i]), y = plot.y(points.y[i]);
		refill(tooltip,
			html("div", threadLabel(points.thread[i].tid), points.write[i] ? " writes " : " reads ", html("code", hex(points.address[i]))),
			html("div", html("b", use.field ?? use.object), use.field && use.object && ` in ${use.object}`),
			html("div", use.function, use.file && `, ${use.file.split("/").pop()}:${use.line}`),
			html("div.note", `at ${points.seconds[i].toFixed(6)} s`, points.byProbe[i] === 1 && "; the address is from a probe of the instruction"));
		const left = clamp(x + 12, 0, this.canvas.clientWidth - tooltip.offsetWidth);
		fill(tooltip, [], [{"--x": `${left}px`, "--y": `${y > plot.height / 2 ? y - tooltip.offsetHeight - 10 : y + 12}px`}]);
	}

	drag(event) {
		const [x, y] = this.anchor;
		this.selection.hidden = false;
		fill(this.selection, [], [{"--x": `${Math.min(x, event.offsetX)}px`, "--y": `${Math.min(y, event.offsetY)}px`,
			"--width": `${Math.abs(x - event.offsetX)}px`, "--height": `${Math.abs(y - event.offsetY)}px`}]);
	}

	// A drag along one axis leaves the other as it is.
	drop(event) {
		const from = this.anchor, to = [event.offsetX, event.offsetY];
		this.anchor = null;
		this.selection.hidden = true;
		if (!from || event.type === "pointercancel")
			return;
		const moved = axis => Math.abs(from[axis] - to[axis]) >= LEAST_DRAG;
		const span = axis => moved(axis) ? [from, to].map(corner => this.plot.fractions(...corner)[axis]).sort((a, b) => a - b) : [0, 1];
		if (moved(0) || moved(1))
			this.crop(...span(0), ...span(1));
		else
			this.explain(this.plot.nearest(...to));
	}

	press(event) {
		const pan = (x, y) => () => this.crop(x, 1 + x, y, 1 + y);
		const action = {
			"+": () => this.zoomIn(), "=": () => this.zoomIn(), "-": () => this.zoom(2), "0": () => this.reset(),
			"ArrowLeft": pan(-0.2, 0), "ArrowRight": pan(0.2, 0), "ArrowUp": pan(0, -0.2), "ArrowDown": pan(0, 0.2),
			"n": () => this.explain(this.plot.visible[++this.stepped % this.plot.visible.length]),
			"Escape": () => this.explain(-1),
		}[event.key === "N" ? "n" : event.key];
		if (!action || event.ctrlKey || event.metaKey || event.altKey)
			return;
		event.preventDefault();
		action();
	}

	handlers() {
		return {
			pointerdown: event => {
				if (event.button)
					return;
				this.anchor = [event.offsetX, event.offsetY];
				this.canvas.setPointerCapture(event.pointerId);
			},
			pointermove: event => this.anchor ? this.drag(event) : this.explain(this.plot.nearest(event.offsetX, event.offsetY)),
			pointerup: event => this.drop(event),
			pointercancel: event => this.drop(event),
			pointerleave: event => event.pointerType === "mouse" && this.explain(-1),
			dblclick: () => this.reset(),
			keydown: event => this.press(event),
			wheel: event => {
				if (!event.ctrlKey && !event.metaKey)
					return;
				event.preventDefault();
				this.zoom(event.deltaY < 0 ? 0.8 : 1.25, this.plot.fractions(event.offsetX, event.offsetY));
			},
		};
	}
}

// SPDX-License-Identifier: GPL-2.0-only
// The ranked findings: cost, picture, source and fix.
"use strict";

const OPEN_FINDINGS = 3;
const MAX_PLACES = 12;
const MAX_NAMES = 6;

const isOfLine = finding => Boolean(finding.line_address);

function costOf(finding, words) {
	const parts = words.cost.split(/([\d.]+%)/).map((part, i) => i % 2 ? html("b", part) : part);
	return html("span.cost", html("span", parts), bar(finding.cost?.time_share));
}

function speedupOf({speedup, speedup_range: range}) {
	const factor = value => fixed(value, speedup < 1.5 ? 2 : 1);
	return known(speedup) && html("span.speedup", `If fixed, about ${factor(speedup)} times as fast`, range && ` (${range.map(factor).join(" to ")})`);
}

// That an update reads what it writes goes without saying.
function describeUse(finding, accesses, op) {
	const isWritten = ({tid, offset}) => accesses.some(other => other.op === "write" && other.tid === tid && other.offset === offset);
	const those = accesses.filter(access => access.op === op && !(op === "read" && isOfLine(finding) && isWritten(access)));
	const names = [...new Set(those.map(nameOfData).filter(Boolean))];
	return those.length > 0 && html("span", `${op}s `,
		names.slice(0, MAX_NAMES).map(name => [html("code", name), " "]), names.length > MAX_NAMES && "… ",
		isOfLine(finding) && `bytes ${byteRanges(bytesOf(those))}`);
}

function drawPlace(finding, words, accesses) {
	const first = finding.accesses.indexOf(accesses[0]), place = words.places[first], {origin, callers} = words.calls[first];
	const {source, line} = accesses[0].origin ?? accesses[0], {via} = accesses[0];
	const tids = [...new Set(accesses.map(access => access.tid))].sort((a, b) => a - b);
	return html("li",
		html("p.place", html("b", place), via && html("span", `through ${via}`), origin && html("span", origin),
			describeUse(finding, accesses, "write"), describeUse(finding, accesses, "read"),
			isOfLine(finding) ? [tids.slice(0, MAX_NAMES).map(threadLabel), tids.length > MAX_NAMES && "…"] :
				html("b", percent(sum(accesses.map(access => access.time_share))))),
		source && html("pre.source", html("span.number", line), html("code", source)),
		callers.map(path => html("p.note.callers", path)));
}

function drawPlaces(finding, words) {
	const samples = ([, accesses]) => sum(accesses.map(access => access.samples));
	const places = [...groupBy(finding.accesses, (_, i) => `${words.places[i]} ${words.calls[i].origin}`)].sort((a, b) => samples(b) - samples(a));
	return [html("ul.places", places.slice(0, MAX_PLACES).map(([, accesses]) => drawPlace(finding, words, accesses))),
		places.length > MAX_PLACES && note(`And ${plural(places.length - MAX_PLACES, "more place")}; --format json lists them all.`),
		finding.debug_info_missing && note(`Debug info: ${finding.debug_info_missing}.`),
		finding.source_missing && note(`No source text: ${finding.source_missing}.`)];
}

function drawCauses(finding, findings) {
	return (finding.causes ?? []).map(cause => {
		const rank = findings.findIndex(other => other.id === cause.id) + 1;
		const name = `${cause.kind.replaceAll("_", " ")} on socket ${cause.socket}`;
		return html("p", "At the same time: ", rank ? html("a", {href: `#finding-${rank}`}, name) : name, ".");
	});
}

function drawCode(text, lines = text) {
	const code = html("code", lines);
	// Where the clipboard is refused, the selection is left for the user to copy.
	const copy = button("Copy", () => {
		getSelection().selectAllChildren(code);
		navigator.clipboard?.writeText(text).then(() => copy.textContent = "Copied", () => copy.textContent = "Selected");
	});
	return html("div.paste", html("pre", code), copy);
}

function drawChange({patch, patch_directory: directory, patch_missing: missing, code}) {
	if (!patch)
		return [code && drawCode(code), missing && note(`No patch: ${missing}.`)];
	const tagOf = line => /^(--- a|\+\+\+ b|@@ )/.test(line) ? "span.hunk" : {"+": "ins", "-": "del"}[line[0]] ?? "span";
	return [html("p", "Apply with ", html("code", "patch -p1"), " in ", html("code", directory), ":"),
		drawCode(patch, patch.split(/(?<=\n)/).map(line => html(tagOf(line), line)))];
}

const drawSameFix = rank => html("p", html("b", "Fix. "), "The change for ", html("a", {href: `#finding-${rank}`}, `finding ${rank}`),
	" fixes this too, and its gain counts both.");

const drawSaid = (lead, text) => text && html("p", html("b", `${lead}: `), prose(text));

function drawFinding(finding, index, {report, words: {findings: allWords}}, diagram) {
	const words = allWords[index];
	const repeated = index > 0 && finding.advice === report.findings[index - 1].advice;
	const lead = report.findings.findIndex(other => other.id === finding.fix?.same_as && other.pid === finding.pid);
	return html("details.finding", {id: `finding-${index + 1}`, open: index < OPEN_FINDINGS ? "" : null},
		html("summary", html("span.rank", index + 1),
			html("span.what", html("h3", words.title), prose(words.subject), speedupOf(finding.cost ?? {})),
			costOf(finding, words)),
		html("p", prose(words.story)),
		drawSaid("Cost", words.lock), drawSaid("Held by", words.holders), drawSaid("Waiting", words.waiters),
		isOfLine(finding) && drawLine(finding, words.rows), drawSaid("Threads", words.threads),
		drawPlaces(finding, words), words.loaders.map(loader => drawSaid("Loaded by", loader)),
		drawCauses(finding, report.findings),
		html("div.fix", lead >= 0 ? drawSameFix(lead + 1) :
			[html("p", html("b", repeated ? "Fix, as above. " : "Fix. "), prose(finding.advice)), drawChange(finding.fix ?? {})],
			words.repair && html("p", html("b", "Without a recompile: "), prose(words.repair))),
		drawSaid("Pages", words.pages),
		html("p.note.closing",
			html("span", words.evidence && `Evidence: ${words.evidence} `,
				lead < 0 && finding.cost?.no_speedup && `The gain is unavailable: ${finding.cost.no_speedup}. `,
				Number(finding.line_address) > 0 && `Cache line at ${finding.line_address}. `,
				known(finding.pid) && `Process ${finding.process ?? ""} (pid ${finding.pid}). `, `Finding ${finding.id}.`),
			diagram?.canShow(finding) && button("Show in the diagram", () => diagram.show(finding))));
}

function findingsSection(data, diagram) {
	const {report, words} = data;
	const warnings = [...report.warnings ?? [], data.damage && `the samples are left out: ${data.damage}`].filter(Boolean);
	const verdict = words.verdict.map(({text}) => text).join(" ");
	return [warnings.map(warning),
		verdict && html("p.verdict", verdict),
		report.findings.map((finding, i) => drawFinding(finding, i, data, diagram))];
}

function drawFacts(facts) {
	return html("dl.method", facts.map(({lead, text}) => [html("dt", {"Checked": "✓ ", "In doubt": "? ", "Not checked": "✗ "}[lead], lead), html("dd", prose(text))]));
}

const repairsSection = ({words}) => words.repairs.length > 0 && drawFacts(words.repairs);

// The warnings are with the findings.
const methodSection = ({report, words}) =>
	drawFacts(words.method.filter(({lead}) => lead !== "Warning").concat(report.gate ? {lead: "Gate", text: report.gate.result} : []));

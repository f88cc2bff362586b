// SPDX-License-Identifier: GPL-2.0-only
// Puts the report together.
"use strict";

// A section with nothing to show is left out. One that a damaged report breaks does not take the others along.
function addSection(id, title, build) {
	let content;
	try {
		content = build();
	} catch (error) {
		console.error(error);
		content = html("p.warning", "This part cannot be shown, since its data is damaged; record it again.");
	}
	if (!content)
		return;
	document.querySelector("main").append(html("section", {id}, html("h2", title), content));
	document.querySelector("nav").append(html("a", {href: `#${id}`}, title));
}

function followTheme() {
	const system = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
	const apply = dark => {
		root.classList.toggle("dark", dark);
		dispatchEvent(new Event("themechange"));
	};
	let wasDark, closed;
	apply(system.matches);
	system.addEventListener("change", () => closed || apply(system.matches));
	document.getElementById("theme").addEventListener("click", () => apply(!root.classList.contains("dark")));
	addEventListener("beforeprint", () => {
		wasDark = root.classList.contains("dark");
		closed = [...document.querySelectorAll("details:not([open])")];
		closed.forEach(details => details.open = true);
		apply(false);
	});
	addEventListener("afterprint", () => {
		closed.forEach(details => details.open = false);
		closed = null;
		apply(wasDark);
	});
}

function setHeading(kind, title, subtitle) {
	document.title = `${title}: memwatch ${kind}`;
	document.querySelector(".brand").textContent = `memwatch ${kind}`;
	document.getElementById("title").textContent = title;
	document.getElementById("subtitle").textContent = subtitle;
}

function drawMachine(machine) {
	const day = new Date(1000 * machine.measured_at).toISOString().slice(0, 10);
	setHeading("machine profile", machine.model, `${plural(machine.cpus, "CPU")} at ${fixed(machine.ghz, 2)} GHz, with ${machine.instructions}. ` +
		`Measured on ${day}; repeated measurements differ by ${percent(machine.spread)}.`);
	addSection("levels", "Caches and DRAM", () => levelsSection(machine));
	addSection("pages", "Pages", () => pagesSection(machine));
	addSection("sharing", "Sharing a line", () => sharingSection(machine));
	addSection("coherence", "Coherence costs", () => coherenceSection(machine));
}

function drawReport(data) {
	const {report, words, points} = data, name = String(report.target?.name ?? "");
	const filter = new Filter();
	setHeading("report", name, [report.target?.pid && `pid ${report.target.pid}`, words.target].filter(Boolean).join(": "));

	// The busiest threads get the first colours.
	points?.threads.slice(0, NR_COLOURS).map(([, , tid]) => tid).sort((a, b) => a - b).forEach(styleOfThread);
	const diagram = points?.address.length ? new Diagram(points, data.profile.total.samples, filter) : null;
	addSection("account", "Where the time went", () => accountSection(data));
	addSection("repairs", "Repairs", () => repairsSection(data));
	addSection("findings", "Findings", () => findingsSection(data, diagram));
	addSection("suspects", "Undecided", () => suspectsSection(data));
	addSection("addresses", "Addresses over time", () => diagram?.element ?? (report.samples?.total > 0 && !data.damage &&
		note(points ? "No sample had a data address." : "This report was made without the samples. Make it from a recording to see them.")));
	addSection("profile", "Functions and objects", () => profileSection(data, filter));
	addSection("communication", "Communication", () => communicationSection(data));
	addSection("controllers", "Memory controllers", () => controllersSection(data));
	addSection("method", "What was checked", () => methodSection(data));
}

const embedded = JSON.parse(document.getElementById("data").textContent);
followTheme();
if (embedded.machine)
	drawMachine(embedded.machine);
else
	drawReport(embedded);

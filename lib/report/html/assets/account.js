// SPDX-License-Identifier: GPL-2.0-only
// Where all of the time went, and the suspects that stayed undecided.
"use strict";

function accountSection({report, words: {account}}) {
	if (!account.shares.length)
		return account.text && html("p.card", account.text);
	const portion = ({key}, ...more) => html(`span.portion.${key}`, more);
	const caption = share => `${share.percent}% ${share.label}`;
	return html("div.card",
		html("div.account", {role: "img", "aria-label": account.shares.map(caption).join(", ")},
			account.shares.filter(({key}) => report.account[key] > 0).map(share => portion(share, {"--share": report.account[share.key], title: caption(share)}))),
		html("ul.shares", account.shares.map(share => html("li", portion(share), html("b", caption(share)), html("span.note", share.meaning)))),
		html("p.running", account.text),
		account.kernel.length > 0 && drawFacts(account.kernel));
}

function suspectsSection({report, words}) {
	return words.suspects.length > 0 && [
		note("These places wait for memory, but sharing was neither confirmed nor ruled out."),
		html("ul.card.suspects", words.suspects.map((said, i) => html("li",
			html("span.what", html("span", prose(said.place)), html("span.note", prose(said.reason))),
			costOf(report.suspects[i], said))))];
}

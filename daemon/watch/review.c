// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/clock.h"
#include "daemon/watch/namer.h"
#include "daemon/watch/review.h"

/* How often to look for new trouble, and how often if a client waits to hear of it. */
#define INTERVAL_NS (250 * NSEC_PER_MSEC)
#define CLIENT_INTERVAL_NS (40 * NSEC_PER_MSEC)

/* A review earns one namer a second, and can save up this many. */
#define NAMING_NS NSEC_PER_SEC
#define MAX_SAVED_NAMINGS 16

/* Before a process is named again, this many times the CPU time of its last namer must pass. */
#define REST_FACTOR 200.0
/* Less will do, if naming then takes no more than this part of the budget's share of one CPU. */
#define NAMING_PART 0.5

/**
 * struct dossier - a process that the engine has found trouble in
 * @process_id: in the judge's model, where an exec makes a new process
 * @named_at: when @namer was last started
 * @digest: of its trouble at that time
 * @conclusive: a round ended at that time, and no superior engine studied the process
 * @has_undecided: it had suspects without a verdict at that time
 * @last_round: with a cumulative engine, its trouble when the last round ended
 * @stale: that round added too little cost to keep a finding open
 */
struct dossier {
	struct namer namer;
	struct review *review;
	uint64_t process_id;
	uint64_t named_at;
	uint64_t digest;
	bool conclusive;
	bool has_undecided;
	uint64_t rests_until;
	struct mw_trouble last_round;
	bool stale;
};

static void take_findings(struct dossier *dossier, struct mw_findings *findings)
{
	struct review *review = dossier->review;
	const struct mw_process *process = mw_judge_process(review->judge, dossier->namer.pid);
	struct subject *subject;

	mw_vec_for_each(finding, &findings->list)
		if (review->announce)
			review->announce(review, finding);
	if (!process || process->id != dossier->process_id || dossier->stale)
		return;
	subject = subject_get(review->ledgers, dossier->namer.pid);
	if (subject)
		mw_ledger_observe(&subject->ledger,
				  &(struct mw_observation){ findings, dossier->named_at,
							    dossier->conclusive,
							    dossier->has_undecided });
}

static void take_result(struct namer *namer, struct json_object *json, uint64_t cpu_ns)
{
	struct dossier *dossier = container_of(namer, struct dossier, namer);
	double rest_factor = min(REST_FACTOR, 1 / (NAMING_PART * dossier->review->budget));
	struct mw_findings findings = {};
	struct mw_error why;
	struct mw_codec reader = mw_codec_reader(json, &why);

	mw_json_defuse(json);
	namer_code_findings(reader, &findings);
	if (json && !mw_codec_failed(reader)) {
		take_findings(dossier, &findings);
	} else if (!namer->blind) {
		mw_log("reading the debug info of process %d failed or took too long; its findings will lack names",
		       namer->pid);
		namer->blind = true;
		dossier->digest = 0;
		/* Without debug info it is cheap, so it is tried again at once. */
		cpu_ns = 0;
	}
	dossier->rests_until = mw_now() + (uint64_t)(rest_factor * (double)cpu_ns);
	mw_findings_uninit(&findings);
}

static void dossier_free(struct dossier *dossier)
{
	if (dossier)
		namer_cancel(&dossier->namer);
	free(dossier);
}

static struct dossier *dossier_of(struct review *review, pid_t pid)
{
	struct dossier *dossier = mw_table_get(&review->dossiers, pid);
	uint64_t process_id = mw_judge_process(review->judge, pid)->id;

	if (dossier && dossier->process_id == process_id)
		return dossier;
	dossier_free(dossier);
	dossier = mw_zalloc(sizeof(*dossier));
	*dossier = (struct dossier){ { .pid = pid, .done = take_result }, review, process_id };
	mw_table_set(&review->dossiers, pid, dossier);
	return dossier;
}

static bool is_worth_naming(const struct review *review, const struct mw_trouble *trouble,
			    bool round_ends)
{
	unsigned int known = ledgers_detectors(review->ledgers, trouble->pid);

	if (review->announce)
		return true;
	/* Each round finds the trouble behind an open finding again, which matters only at its end. */
	if (known && (round_ends || !(trouble->detectors & ~known)))
		return round_ends;
	return mw_ledger_could_open(&review->ledgers->rules, trouble->share, round_ends);
}

/* Picks the process that has waited longest, so that all get their turn when there are many. */
static struct dossier *next_to_name(struct review *review, const struct mw_troubles *troubles,
				    bool round_ends, uint64_t *digest)
{
	struct dossier *next = NULL;
	uint64_t now = mw_now();

	mw_vec_for_each(trouble, &troubles->list) {
		struct dossier *dossier;

		if (!is_worth_naming(review, trouble, round_ends))
			continue;
		dossier = dossier_of(review, trouble->pid);
		if (dossier->namer.child || now < dossier->rests_until ||
		    (!round_ends && dossier->digest == trouble->digest) ||
		    (next && next->named_at <= dossier->named_at))
			continue;
		dossier->namer.user = user_of_process(trouble->pid);
		if (!namer_has_room(dossier->namer.user))
			continue;
		next = dossier;
		*digest = trouble->digest;
	}
	return next;
}

static bool has_last_word(const struct review *review, const struct judges *superiors, pid_t pid)
{
	mw_vec_for_each(judge, &superiors->list)
		if (mw_judge_process(*judge, pid))
			return false;
	return mw_judge_process(review->judge, pid);
}

/* @superiors is NULL unless a round is ending. */
static void start_namers(struct review *review, const struct mw_troubles *troubles,
			 const struct judges *superiors)
{
	while (mw_since(review->namings_paid_at, mw_now()) < MAX_SAVED_NAMINGS * NAMING_NS) {
		uint64_t digest;
		struct dossier *dossier = next_to_name(review, troubles, superiors, &digest);
		int err;

		if (!dossier)
			return;
		dossier->named_at = mw_now();
		review->namings_paid_at =
			max(review->namings_paid_at, dossier->named_at) + NAMING_NS;
		dossier->conclusive =
			superiors && has_last_word(review, superiors, dossier->namer.pid);
		dossier->has_undecided = mw_judge_undecided(review->judge, dossier->namer.pid);
		err = namer_start(&dossier->namer, review->judge);
		if (err) {
			mw_log("cannot start a process to name findings: %s", strerror(-err));
			dossier->rests_until = mw_now() + review->ledgers->rules.round_ns;
			return;
		}
		dossier->digest = digest;
	}
}

void review_news(struct review *review)
{
	struct mw_troubles troubles;
	uint64_t now = mw_now();

	if (now - review->looked_at < (review->announce ? CLIENT_INTERVAL_NS : INTERVAL_NS))
		return;
	review->looked_at = now;
	mw_judge_troubles(review->judge, &troubles);
	start_namers(review, &troubles, NULL);
	mw_vec_free(&troubles.list);
}

static const struct mw_trouble *find_trouble(const struct mw_troubles *troubles, pid_t pid)
{
	mw_vec_for_each(trouble, &troubles->list)
		if (trouble->pid == pid)
			return trouble;
	return NULL;
}

/* Returns a bit for each detector whose trouble in @pid is costly enough to open a finding. */
static unsigned int costly_detectors(const struct review *review, pid_t pid)
{
	const struct dossier *dossier = mw_table_get(&review->dossiers, pid);
	const struct mw_trouble *trouble;
	struct mw_troubles troubles;
	unsigned int detectors = 0;

	mw_judge_troubles(review->judge, &troubles);
	trouble = find_trouble(&troubles, pid);
	if (trouble && trouble->share >= review->ledgers->rules.open_share &&
	    !(dossier && dossier->stale))
		detectors = trouble->detectors;
	mw_vec_free(&troubles.list);
	return detectors;
}

void review_describe(const struct review *review, pid_t pid, struct mw_watching *watching)
{
	const struct mw_process *process = mw_judge_process(review->judge, pid);
	unsigned int costly =
		subject_find(review->ledgers, pid) ? costly_detectors(review, pid) : 0;
	unsigned int open = ledgers_detectors(review->ledgers, pid);

	watching->nr_samples = process->nr_samples;
	watching->account = mw_judge_account(review->judge, process);
	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++) {
		enum mw_found found = costly >> detector & 1 ? MW_FOUND_UNNAMED : MW_FOUND_NOTHING;
		struct mw_status status =
			mw_judge_status(review->judge, process, detector,
					open >> detector & 1 ? MW_FOUND_SOME : found);

		watching->states[detector] = status.state;
		free(status.reason);
	}
}

unsigned int review_count_undecided(const struct review *review, const struct subject *subject)
{
	return mw_judge_undecided(review->judge, subject->pid) +
	       (!subject->ledger.entries.count && costly_detectors(review, subject->pid));
}

/* A cumulative engine still reports trouble that is long over. Only its growth shows that it lasts. */
static void drop_stale(struct review *review, struct mw_troubles *troubles)
{
	for (size_t i = troubles->list.count; i--;) {
		const struct mw_trouble *now = &troubles->list.items[i];
		struct dossier *dossier = dossier_of(review, now->pid);
		const struct mw_trouble *last = &dossier->last_round;

		dossier->stale = (double)mw_since(now->cost_ns, last->cost_ns) <=
				 review->ledgers->rules.keep_share *
					 (double)mw_since(now->cpu_ns, last->cpu_ns);
		dossier->last_round = *now;
		if (dossier->stale)
			mw_vec_remove(&troubles->list, i);
	}
}

static void drop_dossiers_of_the_gone(struct review *review)
{
	MW_DECLARE_VEC(pid_t) gone = {};
	const struct dossier *dossier;

	mw_table_for_each(dossier, &review->dossiers)
		if (!mw_judge_process(review->judge, dossier->namer.pid))
			*mw_vec_push(&gone) = dossier->namer.pid;
	mw_vec_for_each(pid, &gone)
		dossier_free(mw_table_remove(&review->dossiers, *pid));
	mw_vec_free(&gone);
}

bool review_round_is_over(const struct review *review)
{
	return mw_now() - review->round_began_at >= review->ledgers->rules.round_ns;
}

void review_end_round(struct review *review, const struct judges *superiors)
{
	struct mw_observation nothing = { .time = mw_now(), .conclusive = true };
	struct mw_troubles troubles;
	struct subject *subject;

	review->round_began_at = nothing.time;
	mw_judge_troubles(review->judge, &troubles);
	if (review->cumulative)
		drop_stale(review, &troubles);
	/* It takes no namer to tell a ledger that its process has no trouble. */
	mw_table_for_each(subject, &review->ledgers->subjects) {
		if (!subject->ledger.entries.count || find_trouble(&troubles, subject->pid) ||
		    !has_last_word(review, superiors, subject->pid))
			continue;
		nothing.has_undecided = mw_judge_undecided(review->judge, subject->pid);
		mw_ledger_observe(&subject->ledger, &nothing);
	}
	drop_dossiers_of_the_gone(review);
	start_namers(review, &troubles, superiors);
	mw_vec_free(&troubles.list);
}

void review_abandon(struct review *review)
{
	struct dossier *dossier;

	mw_table_for_each(dossier, &review->dossiers)
		dossier_free(dossier);
	mw_table_free(&review->dossiers);
}

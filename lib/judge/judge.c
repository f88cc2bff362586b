// SPDX-License-Identifier: GPL-2.0-only
#include "judge/account.h"
#include "judge/intake.h"
#include "judge/judge.h"
#include "judge/report.h"
#include "judge/status.h"

/* Half of what makes a finding, which leaves room for the two being worked out differently. */
#define MIN_TROUBLE_SHARE 0.005

/* @news is a digest of the troubles when they were last announced. */
struct mw_judge {
	struct mw_grounds grounds;
	struct mw_panel panel;
	struct mw_access hardware_access;
	uint64_t news;
};

static void deliver(void *judge, const struct mw_record *record)
{
	mw_judge_take(judge, record);
}

struct mw_judge *mw_judge_new(struct mw_source *source, const struct mw_judge_options *options)
{
	struct mw_judge *judge = mw_zalloc(sizeof(*judge));

	judge->grounds = (struct mw_grounds){ source, *options };
	judge->grounds.decoder = mw_decoder_new(mw_ask_code, &judge->grounds);
	source->sink = (struct mw_record_sink){ deliver, judge };
	return judge;
}

void mw_judge_free(struct mw_judge *judge)
{
	if (!judge)
		return;
	mw_panel_close(&judge->panel);
	mw_kernel_tally_uninit(&judge->grounds.kernel_time);
	mw_decoder_free(judge->grounds.decoder);
	free(judge);
}

static void take_setup(struct mw_judge *judge, const struct mw_setup *setup)
{
	judge->grounds.setup = *setup;
	mw_panel_open(&judge->panel, &judge->grounds);
}

static void take_event(struct mw_judge *judge, const struct mw_record *record)
{
	struct mw_grounds *grounds = &judge->grounds;

	if (record->type == MW_RECORD_SETUP)
		take_setup(judge, &record->setup);
	else if (record->type == MW_RECORD_LOSS)
		grounds->counts.nr_lost += record->nr_lost;
	else if (record->type == MW_RECORD_REFUSAL)
		grounds->refusal = record->refusal;
	else if (record->type == MW_RECORD_WINDOW_BEGIN)
		grounds->counts.nr_windows += !record->window->refusal;

	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->take_record)
			seat->ops->take_record(seat->state, record);
	/* After the detectors, which may want to know what the round has come to. */
	if (record->type == MW_RECORD_ROUND) {
		mw_books_age(grounds);
		mw_kernel_tally_uninit(&grounds->kernel_time);
	}
}

void mw_judge_take(struct mw_judge *judge, const struct mw_record *record)
{
	if (record->type == MW_RECORD_SAMPLE)
		mw_intake_sample(&judge->grounds, &judge->panel, record, &judge->hardware_access);
	else if (!mw_intake_change(&judge->grounds, record))
		take_event(judge, record);
	mw_show_observer(&judge->grounds, record);
}

const struct mw_grounds *mw_judge_grounds(const struct mw_judge *judge)
{
	return &judge->grounds;
}

const struct mw_counts *mw_judge_counts(const struct mw_judge *judge)
{
	return &judge->grounds.counts;
}

const struct mw_process *mw_judge_process(const struct mw_judge *judge, pid_t pid)
{
	const struct mw_process *process = mw_model_process(&judge->grounds.source->model, pid);

	return process && process->study != MW_STUDY_NOTHING ? process : NULL;
}

void mw_judge_busy_processes(const struct mw_judge *judge, uint64_t now, struct mw_table *processes)
{
	struct mw_process *process;

	mw_table_for_each(process, &judge->grounds.source->model.processes)
		if (process->study != MW_STUDY_NOTHING && mw_heat_at(&process->heat, now))
			mw_table_set(processes, process->pid, process);
}

bool mw_judge_ask_window(const struct mw_judge *judge, const struct mw_allowance *allowance,
			 struct mw_window *window)
{
	const struct mw_panel *panel = &judge->panel;

	/* The first pick goes round, or a detector that always wants a window would starve the others. */
	for (size_t i = 0; i < panel->nr_seats; i++) {
		const struct mw_seat *seat =
			&panel->seats[(judge->grounds.counts.nr_windows + i) % panel->nr_seats];

		if (seat->ops->ask_window && seat->ops->ask_window(seat->state, allowance, window))
			return true;
	}
	return false;
}

bool mw_judge_ask_refill(const struct mw_judge *judge)
{
	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->ask_refill && seat->ops->ask_refill(seat->state))
			return true;
	return false;
}

unsigned int mw_judge_ask_boost(const struct mw_judge *judge, const struct mw_allowance *allowance,
				pid_t *tids, unsigned int max_tids)
{
	unsigned int count = 0;

	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->ask_boost)
			count = count ?:
					seat->ops->ask_boost(seat->state, allowance, tids,
							     max_tids);
	/* A scan makes no report of its own, and only a report tells where the time in the kernel goes. */
	if (count || allowance->is_scan || allowance->means < MW_MEANS_REFINING)
		return count;
	*tids = mw_kernel_tally_wants_calls(&judge->grounds.kernel_time,
					    judge->grounds.books.round_ns, allowance->now);
	return *tids != 0;
}

unsigned int mw_judge_ask_glances(const struct mw_judge *judge, pid_t *tids, unsigned int max_tids)
{
	unsigned int count = 0;

	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->ask_glances)
			count +=
				seat->ops->ask_glances(seat->state, tids + count, max_tids - count);
	return count;
}

bool mw_judge_ask_timing(const struct mw_judge *judge, uint64_t now, struct mw_rivals *rivals)
{
	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->ask_timing && seat->ops->ask_timing(seat->state, now, rivals))
			return true;
	return false;
}

void mw_judge_review(struct mw_judge *judge)
{
	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->review)
			seat->ops->review(seat->state);
}

static struct mw_troubles gather_troubles(const struct mw_judge *judge)
{
	struct mw_troubles troubles = {};

	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->troubles)
			seat->ops->troubles(seat->state, &troubles);
	return troubles;
}

static void add_trouble(struct mw_trouble *into, const struct mw_trouble *from)
{
	into->digest += from->digest;
	into->cost_ns += from->cost_ns;
	into->detectors |= from->detectors;
}

/* A trouble may become a finding only later, so the digest also changes each time that its cost doubles. */
static uint64_t final_digest(const struct mw_trouble *trouble)
{
	return trouble->cost_ns ? trouble->digest + __builtin_clzll(trouble->cost_ns) : 0;
}

bool mw_judge_has_news(struct mw_judge *judge)
{
	struct mw_troubles troubles = gather_troubles(judge);
	uint64_t before = judge->news;
	struct mw_trouble all = {};

	mw_vec_for_each(trouble, &troubles.list)
		add_trouble(&all, trouble);
	mw_vec_free(&troubles.list);
	judge->news = final_digest(&all);
	return judge->news && judge->news != before;
}

static struct mw_trouble *trouble_of(struct mw_troubles *troubles, pid_t pid)
{
	struct mw_trouble *added;

	mw_vec_for_each(trouble, &troubles->list)
		if (trouble->pid == pid)
			return trouble;
	added = mw_vec_push(&troubles->list);
	added->pid = pid;
	return added;
}

void mw_judge_troubles(const struct mw_judge *judge, struct mw_troubles *troubles)
{
	struct mw_troubles each = gather_troubles(judge);

	*troubles = (struct mw_troubles){};
	mw_vec_for_each(trouble, &each.list)
		if (mw_judge_process(judge, trouble->pid))
			add_trouble(trouble_of(troubles, trouble->pid), trouble);
	mw_vec_free(&each.list);

	for (size_t i = troubles->list.count; i--;) {
		struct mw_trouble *trouble = &troubles->list.items[i];

		trouble->cpu_ns = mw_process_cpu_ns(mw_judge_process(judge, trouble->pid));
		trouble->digest = final_digest(trouble);
		trouble->share = (double)trouble->cost_ns / (double)max(trouble->cpu_ns, 1);
		if (trouble->share < MIN_TROUBLE_SHARE)
			mw_vec_remove(&troubles->list, i);
	}
}

struct mw_account mw_judge_account(const struct mw_judge *judge, const struct mw_process *process)
{
	struct mw_health health = mw_ask_health(&judge->grounds);
	struct mw_claims claims = mw_panel_claims(&judge->panel, process);
	struct mw_troubles troubles = gather_troubles(judge);
	struct mw_account account;

	mw_vec_for_each(trouble, &troubles.list)
		if (trouble->pid == process->pid)
			claims.found_ns += (double)trouble->cost_ns;
	mw_vec_free(&troubles.list);
	account = mw_account_of(&judge->grounds, &health, process, &claims);
	mw_health_uninit(&health);
	return account;
}

unsigned int mw_judge_undecided(const struct mw_judge *judge, pid_t pid)
{
	const struct mw_process *process = mw_model_process(&judge->grounds.source->model, pid);
	struct mw_conflicts conflicts;

	if (!process)
		return 0;
	mw_sharing_conclude(judge->grounds.sharing, process, &conflicts);
	mw_conflicts_uninit(&conflicts);
	return conflicts.nr_undecided;
}

const char *mw_judge_lack(const struct mw_judge *judge, enum mw_detector detector)
{
	struct mw_health health = mw_ask_health(&judge->grounds);
	const char *lack = mw_status_lack(&judge->panel, &health, detector);

	mw_health_uninit(&health);
	return lack;
}

struct mw_status mw_judge_status(const struct mw_judge *judge, const struct mw_process *process,
				 enum mw_detector detector, enum mw_found found)
{
	struct mw_assessment assessment = { .has_judged = found == MW_FOUND_SOME };
	struct mw_health health = mw_ask_health(&judge->grounds);
	struct mw_status status;

	if (found == MW_FOUND_UNNAMED)
		assessment.doubt =
			mw_strdup("a costly problem has been found, and is still being named");
	status = mw_status_decide(&judge->grounds, &judge->panel, &health, process, detector,
				  assessment);
	mw_health_uninit(&health);
	return status;
}

void mw_judge_report(const struct mw_judge *judge, pid_t pid, struct mw_report *report)
{
	mw_report_make(report, &judge->grounds, &judge->panel, pid);
}

void mw_judge_involved(const struct mw_judge *judge, pid_t pid, struct mw_table *processes)
{
	const struct mw_kernel_door *door;

	mw_panel_for_each(seat, &judge->panel)
		if (seat->ops->involved)
			seat->ops->involved(seat->state, pid, processes);
	/* Only the report of the whole target says where its time in the kernel goes. */
	mw_table_for_each(door, &judge->grounds.kernel_time.doors)
		if (!pid && door->ns * MW_NOTABLE_DOOR_ONE_IN >= judge->grounds.kernel_time.ns)
			mw_table_set(processes, door->example.process->id, door->example.process);
}

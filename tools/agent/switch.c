// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each byte of a split page is in exactly one place: at home while the repair is off, and else in its
 * group's shadow. Translated code is taken away while the bytes move, so threads in it wait, and then
 * go on in the version that matches. All other accesses go to the home, and wait there if it is empty.
 */
#include "agent.h"

/* A thread that has a CPU leaves retired code at its next hot access. */
#define LEAVING_NS (5 * NSEC_PER_MSEC)

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define for_each_switched(area, plan) \
	for (const struct mw_agent_area *area = NULL; ((area) = next_switched(plan, area));)
/* NOLINTEND(bugprone-macro-parentheses) */

static struct mw_agent_plan plan;
static bool on;
/* Each page as it was when it was taken. */
static uint8_t taken[MW_MAX_SPLIT_PAGES][PAGE];

static const struct mw_agent_area *next_switched(const struct mw_agent_plan *of,
						 const struct mw_agent_area *last)
{
	const struct mw_agent_area *areas = at(of->areas);

	for (uint64_t i = last ? last - areas + 1 : 0; i < of->nr_areas; i++)
		if (is_switched(&areas[i]))
			return &areas[i];
	return NULL;
}

static const struct mw_agent_page *page_at(uint64_t index)
{
	return (const struct mw_agent_page *)at(plan.pages) + index;
}

static int take_page(uint64_t index)
{
	const struct mw_agent_page *page = page_at(index);
	const uint8_t *groups = at(page->groups);
	uint8_t *shadows = at(page->shadows);
	int err = move_page(page->shadows, page->home);

	/* After a fork it is shared until the next write. If it is still refused then, it is pinned. */
	if (err == -EBUSY && !call(madvise, page->home, PAGE, MADV_POPULATE_WRITE))
		err = move_page(page->shadows, page->home);
	if (err)
		return err;
	/* Not every CPU is interrupted when a page is unmapped, so stores to it may be under way. */
	sync_cores();
	memcpy(taken[index], shadows, PAGE);
	for (unsigned int offset = 0; offset < PAGE; offset++)
		shadows[groups[offset] * PAGE + offset] = taken[index][offset];
	return 0;
}

/* A device may have written to the page meanwhile, so only changed bytes are copied, and the same page goes back. */
static void return_page(uint64_t index)
{
	const struct mw_agent_page *page = page_at(index);
	const uint8_t *groups = at(page->groups);
	uint8_t *shadows = at(page->shadows);

	for (unsigned int offset = 0; offset < PAGE; offset++) {
		uint8_t byte = shadows[groups[offset] * PAGE + offset];

		if (groups[offset] && byte != taken[index][offset])
			shadows[offset] = byte;
	}
	if (move_page(page->home, page->shadows)) {
		fill_pages(page->home, PAGE, shadows);
		drop_pages(page->shadows, PAGE);
	}
}

static void take_code(void)
{
	for_each_switched(area, &plan)
		drop_pages(area->start, area->size);
	sync_cores();
}

static void give_code(enum mw_code_version version)
{
	for_each_switched(area, &plan)
		fill_pages(area->start, area->size, at(area->versions[version]));
}

static void go_home(uint64_t nr_taken)
{
	while (nr_taken)
		return_page(--nr_taken);
	give_code(MW_CODE_OFF);
	open_turnstile(&unshared.forks);
}

int switch_on(void)
{
	if (on)
		return 0;
	if (!close_turnstile(&unshared.forks, 0))
		return -EAGAIN;
	take_code();
	for (uint64_t index = 0; index < plan.nr_pages; index++) {
		int err = take_page(index);

		if (err) {
			go_home(index);
			return err;
		}
	}
	give_code(MW_CODE_ON);
	on = true;
	status.nr_switches++;
	return 0;
}

void switch_off(void)
{
	if (!on)
		return;
	take_code();
	go_home(plan.nr_pages);
	on = false;
	status.nr_switches++;
}

bool is_on(void)
{
	return on;
}

bool needs_rollback(uint64_t address)
{
	for (uint64_t index = 0; index < plan.nr_pages; index++)
		if (address - page_at(index)->home < PAGE)
			return on;
	return on && is_bell(address);
}

static int prepare_page(const struct mw_agent_page *page)
{
	int err;

	/* A page that was never written to would be missing, and the agent would wait for itself. */
	if (page->is_in_file)
		err = make_anonymous(page->home);
	else
		err = (int)call(madvise, page->home, PAGE, MADV_POPULATE_WRITE) ?:
			      catch_faults(page->home, PAGE);
	err = err ?: catch_faults(page->shadows, PAGE);
	if (!err)
		drop_pages(page->shadows, PAGE);
	return err;
}

/* The program's code must no longer lead to it, or a thread would go back and forth for ever. */
static void retire_plan(void)
{
	for_each_switched(area, &plan)
		retire_area(area);
	for (uint64_t index = 0; index < plan.nr_pages; index++) {
		let_faults_pass(page_at(index)->shadows, PAGE);
		drop_pages(page_at(index)->shadows, page_at(index)->nr_groups * PAGE);
	}
	sync_cores();
	plan = (struct mw_agent_plan){};
}

int install_plan(const struct mw_agent_plan *next)
{
	const struct mw_agent_page *pages = at(next->pages);
	const struct mw_agent_area *areas = at(next->areas);
	const struct mw_agent_text *texts = at(next->texts);
	int err = next->nr_pages > MW_MAX_SPLIT_PAGES ? -E2BIG : 0;

	switch_off();
	/* Again, since a call of sigaction() may have been just past its gate the first time. */
	if (next_switched(next, NULL))
		err = err ?: wrap_handlers();
	for (uint64_t i = 0; i < next->nr_pages; i++)
		err = err ?: prepare_page(&pages[i]);
	for (uint64_t i = 0; i < next->nr_areas; i++)
		err = err ?: add_area(&areas[i]);
	for (uint64_t i = 0; i < next->nr_texts; i++)
		err = err ?: patch_text(&texts[i]);
	if (next->completes_gates)
		err = err ?: wrap_handlers();
	if (err)
		return err;
	retire_plan();
	plan = *next;
	return 0;
}

/* The thunks are needed for as long as threads are in translated code, and the gates for as long as the thunks. */
void undo_everything(void)
{
	bool has_translation = next_switched(&plan, NULL);

	switch_off();
	if (keep_only_gates())
		retire_plan();
	if (has_translation)
		sleep_for(LEAVING_NS);
	unwrap_handlers();
	restore_texts();
}

// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "repair/plan.h"
#include "repair/remap/fitness.h"
#include "preload/preload.h"
#include "report/json/json.h"
#include "explain/repair/repair.h"
#include "finding/repair_plan.h"

/* A build id goes into the rule as it is, so it must hold nothing that the library could misread. */
static bool is_sound(const struct mw_repair_call *call)
{
	size_t length = strlen(call->build_id ?: "");

	return call->path && call->offset && length && length % 2 == 0 &&
	       length <= 2 * MW_REPAIR_MAX_BUILD_ID &&
	       strspn(call->build_id, "0123456789abcdef") == length;
}

/* NULL if the site is malformed. */
static char *spell_rule(const struct mw_repair_site *site, const char *treatment)
{
	char *rule = NULL;
	size_t length;
	FILE *out;

	if (!site->calls.count || site->calls.count > MW_REPAIR_MAX_CALLS)
		return NULL;
	mw_vec_for_each(call, &site->calls)
		if (!is_sound(call))
			return NULL;
	out = mw_must(open_memstream(&rule, &length));
	fputs(treatment, out);
	mw_vec_for_each(call, &site->calls)
		fprintf(out, ",%s+%" PRIx64, call->build_id, call->offset);
	fclose(out);
	return mw_must(rule);
}

/* Takes over @rule. Gives its bit, or 0 if there is no room. */
static uint64_t add_rule(struct mw_repair_plan *plan, char *rule)
{
	size_t index = 0;

	while (index < plan->rules.count && strcmp(plan->rules.items[index], rule) != 0)
		index++;
	if (index == plan->rules.count && index < MW_REPAIR_MAX_RULES)
		*mw_vec_push(&plan->rules) = rule;
	else
		free(rule);
	return index < MW_REPAIR_MAX_RULES ? UINT64_C(1) << index : 0;
}

/* The library applies only the first rule that a call matches. */
static bool has_other_treatment(const struct mw_repair_plan *plan, const char *rule)
{
	mw_vec_for_each(known, &plan->rules)
		if (strcmp(*known, rule) != 0 && !strcmp(strchr(*known, ','), strchr(rule, ',')))
			return true;
	return false;
}

/* Gives what is malformed about the finding, or NULL. */
static const char *add_sites(struct mw_repair_plan *plan, const struct mw_finding *finding,
			     const char *treatment)
{
	const struct mw_repair *repair = &finding->repair;
	bool all_fit = true;
	uint64_t rules = 0;

	if (!repair->sites.count)
		return "no `repair.sites`";

	mw_vec_for_each(site, &repair->sites) {
		char *rule = spell_rule(site, treatment);
		uint64_t bit;

		if (!rule)
			return "a site that does not have 1 to 16 `calls`, each with a `path`, a `build_id` and an `offset` in hexadecimal";
		if (repair->method == MW_REPAIR_HUGE_PAGES && has_other_treatment(plan, rule)) {
			free(rule);
			continue;
		}
		bit = add_rule(plan, rule);
		all_fit &= bit != 0;
		rules |= bit;
	}
	if (!all_fit)
		mw_log("only %d sites are repaired, so finding %016" PRIx64
		       " is left out in part or whole",
		       MW_REPAIR_MAX_RULES, finding->id);
	if (rules)
		*mw_vec_push(&plan->findings) = (struct mw_planned_repair){ finding, rules };
	else if (all_fit)
		*mw_vec_push(&plan->findings) = (struct mw_planned_repair){
			finding, .obstacle = "its blocks get the repair of another finding instead"
		};
	return NULL;
}

/* The tender cannot tell one object from another. */
static bool tending_may_harm(const struct mw_findings *findings, const struct mw_finding *finding)
{
	mw_vec_for_each(other, &findings->list)
		if (mw_huge_pages_may_harm(&other->dram.walk) &&
		    mw_text_equal(other->process_name, finding->process_name) &&
		    (finding->object.storage != MW_STORAGE_GLOBAL ||
		     other->object.storage == MW_STORAGE_GLOBAL))
			return true;
	return false;
}

/* This, add_remapping() and add_finding() give what is malformed about the finding, or NULL. */
static const char *add_huge_pages(struct mw_repair_plan *plan, const struct mw_finding *finding)
{
	/* The command inherits our own setting. */
	enum mw_huge_obstacle obstacle = mw_huge_obstacle_in_settings(getpid());
	struct mw_planned_repair planned = { finding };

	/* Under a cgroup's limit, only collapsing is safe, since it checks each page as it is made. */
	if (!obstacle && finding->repair.sites.count &&
	    mw_headroom_of_process(getpid()).limit == MW_LIMIT_OF_MACHINE)
		return add_sites(plan, finding, MW_REPAIR_HUGE_TREATMENT);
	planned.obstacle = mw_huge_obstacles[obstacle ?: mw_huge_obstacle_to_collapsing()].words;
	if (!planned.obstacle && tending_may_harm(&plan->report.findings, finding))
		planned.obstacle =
			"they would also go to memory whose stride conflicts in the cache, and could make that worse";
	if (!planned.obstacle) {
		plan->tending = plan->tending ?: mw_tending_new();
		planned.tended = mw_tending_add(plan->tending, finding);
		if (!planned.tended)
			planned.obstacle = "too many programs are to get huge pages";
	}
	*mw_vec_push(&plan->findings) = planned;
	return NULL;
}

static bool may_remap(struct mw_refusal *refusal)
{
	return mw_remap_suits_kernel(refusal) && mw_remap_suits_our_children(refusal);
}

static const char *add_remapping(struct mw_repair_plan *plan, const struct mw_finding *finding)
{
	const struct mw_repair *repair = &finding->repair;
	struct mw_planned_repair planned = { finding };

	if (!repair->instructions.count || repair->instructions.count > MW_REMAP_MAX_INSTRUCTIONS)
		return "not 1 to 32 `repair.instructions`";
	mw_vec_for_each(instruction, &repair->instructions)
		if (!is_sound(&instruction->code))
			return "an instruction that lacks a `path`, a `build_id` or an `offset` in hexadecimal";
	if (plan->no_remapping.obstacle || (!plan->remappings && !may_remap(&plan->no_remapping))) {
		planned.obstacle = plan->no_remapping.why.text;
	} else {
		plan->remappings = plan->remappings ?: mw_remappings_new();
		planned.remapped = mw_remappings_add(plan->remappings, finding);
		if (!planned.remapped)
			planned.obstacle = "too many findings are to be remapped";
	}
	*mw_vec_push(&plan->findings) = planned;
	return NULL;
}

static const char *add_finding(struct mw_repair_plan *plan, const struct mw_finding *finding)
{
	const struct mw_repair *repair = &finding->repair;
	char alignment[16];

	if (repair->is_missing)
		return "no `repair`";
	if (!repair->method && !repair->is_foreign)
		return NULL;
	if (repair->method == MW_REPAIR_HUGE_PAGES)
		return add_huge_pages(plan, finding);
	if (repair->method == MW_REPAIR_REMAP)
		return add_remapping(plan, finding);
	if (repair->method == MW_REPAIR_INTERLEAVE)
		return add_sites(plan, finding, "0");
	if (repair->method != MW_REPAIR_ISOLATE && repair->method != MW_REPAIR_ALIGN)
		return "an unknown `repair.method`";
	if (finding->line_size != MW_LINE_SIZE && finding->line_size != MW_MAX_LINE_SIZE)
		return "a `line_size` other than 64 or 128";
	snprintf(alignment, sizeof(alignment), "%x", finding->line_size);
	return add_sites(plan, finding, alignment);
}

static int add_findings(struct mw_repair_plan *plan, bool for_huge_pages, struct mw_error *why)
{
	const struct mw_findings *findings = &plan->report.findings;

	for (size_t i = 0; i < findings->list.count; i++) {
		const struct mw_finding *finding = &findings->list.items[i];
		const char *fault;

		if ((finding->repair.method == MW_REPAIR_HUGE_PAGES) != for_huge_pages)
			continue;
		fault = add_finding(plan, finding);
		if (fault)
			return mw_fail(why, -EINVAL, "its finding %zu has %s; " MW_REPORT_REMEDY,
				       i + 1, fault);
	}
	return 0;
}

static int plan_repairs(struct mw_repair_plan *plan, struct mw_error *why)
{
	const struct mw_findings *findings = &plan->report.findings;

	/* Huge pages come last, so that a site that is blamed twice gets the other repair. */
	if (add_findings(plan, false, why) || add_findings(plan, true, why))
		return -EINVAL;
	if (plan->rules.count) {
		plan->library = mw_preload_find(MW_REPAIR_LIBRARY, why);
		return plan->library ? 0 : -ENOENT;
	}
	if (plan->tending || plan->remappings)
		return 0;
	if (plan->findings.count)
		return mw_fail(why, -EPERM, "its repair is %s, but %s",
			       plan->findings.items->finding->repair.method == MW_REPAIR_REMAP ?
				       "to remap bytes" :
				       "huge pages",
			       plan->findings.items->obstacle);
	if (!findings->list.count)
		return mw_fail(
			why, -ENOENT,
			"it has no findings, so there is nothing to repair; leave out --fix");
	return mw_fail(
		why, -ENOENT,
		"it has nothing that can be repaired this way, so follow its advice; for the costliest finding, %s",
		findings->list.items->repair.reason ?: "no reason is given");
}

/* The library opens it by a path: an inherited descriptor would take a number that the command may use. */
static int open_tally(struct mw_repair_plan *plan, struct mw_error *why)
{
	struct stat status;

	plan->tally_fd = memfd_create(MW_REPAIR_TALLY_NAME, MFD_CLOEXEC);
	if (plan->tally_fd < 0 || ftruncate(plan->tally_fd, sizeof(struct mw_repair_tally)) ||
	    fstat(plan->tally_fd, &status))
		return mw_fail(why, -EIO, "no file can be made in memory: %s; see ulimit -a",
			       strerror(errno));
	plan->tally_path = mw_format("%lx,/proc/%d/fd/%d", status.st_ino, getpid(), plan->tally_fd);
	return 0;
}

bool mw_repair_plan_init(struct mw_repair_plan *plan, const struct mw_report *report,
			 const char *path, char *const *argv)
{
	struct mw_error why;

	*plan = (struct mw_repair_plan){ .report = *report, .tally_fd = -1 };
	if (!plan_repairs(plan, &why) && !mw_repair_check_fit(plan, argv, &why) &&
	    !open_tally(plan, &why))
		return true;
	mw_log("cannot repair with %s: %s", path, why.text);
	return false;
}

void mw_repair_plan_uninit(struct mw_repair_plan *plan)
{
	mw_report_uninit(&plan->report);
	mw_vec_free(&plan->findings);
	mw_vec_for_each(rule, &plan->rules)
		free(*rule);
	mw_vec_free(&plan->rules);
	mw_tending_free(plan->tending);
	mw_remappings_free(plan->remappings);
	free(plan->library);
	free(plan->tally_path);
	if (plan->tally_fd >= 0)
		close(plan->tally_fd);
}

void mw_repair_plan_apply(const struct mw_repair_plan *plan, bool with_tally)
{
	char *text = NULL;
	size_t length;
	FILE *out;

	/* Under Yama only an ancestor may trace the command, and the tender is its sibling. Without Yama this fails. */
	if (plan->remappings)
		prctl(PR_SET_PTRACER, getppid());
	if (!plan->rules.count)
		return;
	out = mw_must(open_memstream(&text, &length));
	fprintf(out, "%x", MW_REPAIR_PLAN_VERSION);
	mw_vec_for_each(rule, &plan->rules)
		fprintf(out, ";%s", *rule);
	fclose(out);
	setenv(MW_REPAIR_PLAN_VARIABLE, mw_must(text), true);
	free(text);
	if (with_tally)
		setenv(MW_REPAIR_TALLY_VARIABLE, plan->tally_path, true);
	else
		unsetenv(MW_REPAIR_TALLY_VARIABLE);
	mw_preload_try_filters();
	mw_preload(plan->library);
}

void mw_repair_plan_tend(const struct mw_repair_plan *plan, pid_t pid, struct mw_tenders *tenders)
{
	if (plan && plan->tending)
		mw_tender_start(&tenders->huge_pages, plan->tending, pid);
	if (plan && plan->remappings)
		mw_remap_tender_start(&tenders->remap, plan->remappings, pid);
}

void mw_tenders_end(struct mw_tenders *tenders)
{
	mw_errand_end(&tenders->huge_pages);
	mw_errand_end(&tenders->remap);
}

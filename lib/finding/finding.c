// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "finding/finding.h"

#define MAX_LOADERS 5

void mw_location_uninit(struct mw_location *location)
{
	free(location->function);
	free(location->file);
	free(location->excerpt);
	free(location->no_excerpt);
	free(location->module);
	free(location->no_lines);
	free(location->via);
}

void mw_object_uninit(struct mw_object *object)
{
	free(object->name);
	free(object->type);
	free(object->allocated_at);
}

void mw_access_uninit(struct mw_finding_access *access)
{
	free(access->field);
	mw_object_uninit(&access->object);
	mw_location_uninit(&access->location);
	mw_call_paths_uninit(&access->paths);
	mw_location_uninit(&access->origin);
	free(access->entry);
	free(access->thread);
}

void mw_parties_uninit(struct mw_parties *parties)
{
	mw_vec_for_each(party, &parties->list) {
		free(party->thread);
		free(party->place);
	}
	mw_vec_free(&parties->list);
}

void mw_fix_uninit(struct mw_fix *fix)
{
	mw_vec_for_each(field, &fix->field_order)
		free(field->name);
	mw_vec_free(&fix->field_order);
	free(fix->code);
	free(fix->patch);
	free(fix->patch_directory);
	free(fix->no_patch);
}

void mw_repair_call_uninit(struct mw_repair_call *call)
{
	free(call->path);
	free(call->build_id);
}

void mw_repair_site_uninit(struct mw_repair_site *site)
{
	mw_vec_for_each(call, &site->calls)
		mw_repair_call_uninit(call);
	mw_vec_free(&site->calls);
	free(site->allocated_at);
}

void mw_repair_drop_sites(struct mw_repair *repair)
{
	mw_vec_for_each(site, &repair->sites)
		mw_repair_site_uninit(site);
	mw_vec_free(&repair->sites);
}

void mw_repair_drop_instructions(struct mw_repair *repair)
{
	mw_vec_for_each(instruction, &repair->instructions)
		mw_repair_call_uninit(&instruction->code);
	mw_vec_free(&repair->instructions);
}

void mw_repair_uninit(struct mw_repair *repair)
{
	mw_repair_drop_sites(repair);
	mw_repair_drop_instructions(repair);
}

static void keep_loaders(struct mw_loaders *loaders, size_t count)
{
	while (loaders->list.count > count) {
		struct mw_loader *loader = &loaders->list.items[--loaders->list.count];

		free(loader->process_name);
		free(loader->function);
		free(loader->field);
		mw_object_uninit(&loader->object);
	}
}

void mw_loaders_uninit(struct mw_loaders *loaders)
{
	keep_loaders(loaders, 0);
	mw_vec_free(&loaders->list);
}

void mw_finding_uninit(struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		mw_access_uninit(access);
	mw_vec_free(&finding->accesses);
	free(finding->process_name);
	free(finding->no_breakpoints);
	mw_object_uninit(&finding->object);
	mw_parties_uninit(&finding->lock.holders);
	mw_parties_uninit(&finding->lock.waiters);
	free(finding->advice);
	free(finding->reason);
	mw_fix_uninit(&finding->fix);
	mw_repair_uninit(&finding->repair);
	free(finding->dram.function);
	mw_vec_for_each(field, &finding->dram.used_fields)
		free(*field);
	mw_vec_free(&finding->dram.used_fields);
	mw_vec_free(&finding->dram.nodes);
	mw_vec_free(&finding->dram.ranges);
	mw_vec_free(&finding->dram.causes);
	free(finding->dram.channel);
	mw_loaders_uninit(&finding->dram.loaders);
	json_object_put(finding->saved);
}

void mw_findings_uninit(struct mw_findings *findings)
{
	mw_vec_for_each(finding, &findings->list)
		mw_finding_uninit(finding);
	mw_vec_free(&findings->list);
}

static int longest_first(const void *left, const void *right)
{
	const struct mw_loader *a = left, *b = right;

	return mw_compare(b->waited_ns, a->waited_ns);
}

void mw_loaders_rank(struct mw_loaders *loaders)
{
	mw_vec_sort(&loaders->list, longest_first);
	keep_loaders(loaders, MAX_LOADERS);
}

static int costliest_finding_first(const void *left, const void *right)
{
	const struct mw_finding *a = left, *b = right;

	return mw_compare(b->time_share, a->time_share) ?:
		       mw_compare(a->kind, b->kind)	?:
							  mw_compare(a->id, b->id);
}

void mw_findings_rank(struct mw_findings *findings)
{
	mw_vec_sort(&findings->list, costliest_finding_first);
}

const struct mw_finding *mw_finding_lead(const struct mw_findings *findings,
					 const struct mw_finding *finding)
{
	mw_vec_for_each(lead, &findings->list)
		if (finding->fix.same_as && lead->id == finding->fix.same_as &&
		    lead->pid == finding->pid && !lead->fix.same_as)
			return lead;
	return finding;
}

const struct mw_finding_access *mw_busiest_access(const struct mw_finding *finding)
{
	const struct mw_finding_access *busiest = NULL;

	mw_vec_for_each(access, &finding->accesses)
		if (!busiest || access->nr_samples > busiest->nr_samples)
			busiest = access;
	return busiest;
}

bool mw_location_is_in_repair(const struct mw_location *location)
{
	return !location->module && mw_text_equal(location->function, MW_REPAIRED_CODE);
}

bool mw_same_source(const struct mw_location *a, const struct mw_location *b)
{
	if (a->line)
		return a->line == b->line && mw_text_equal(a->file, b->file);
	/* A method is compiled several times over. */
	if ((a->language == MW_LANGUAGE_JAVA && a->function) || mw_location_is_in_repair(a))
		return !b->line && mw_text_equal(a->function, b->function);
	return a->module_offset == b->module_offset && mw_text_equal(a->module, b->module);
}

bool mw_same_place(const struct mw_finding_access *a, const struct mw_finding_access *b)
{
	return mw_same_source(&a->location, &b->location) && mw_same_source(&a->origin, &b->origin);
}

const char *mw_named_caller(const struct mw_finding_access *access)
{
	if (!access->paths.list.count || access->location.function || access->origin.function)
		return NULL;
	mw_vec_for_each(caller, &access->paths.list.items->callers)
		if (caller->function)
			return caller->function;
	return NULL;
}

double mw_access_weight(const struct mw_finding_access *access)
{
	return access->paths.list.count ? (double)max(access->nr_samples + access->nr_hits, 1) : 0;
}

char *mw_location_place(const struct mw_location *location)
{
	if (location->file && location->line)
		return mw_format("%s:%u", mw_path_name(location->file), location->line);
	if (location->function && location->has_function_offset)
		return mw_format("%s+0x%" PRIx64, location->function, location->function_offset);
	if (location->module)
		return mw_format("%s+0x%" PRIx64, location->module, location->module_offset);
	if (location->function)
		return mw_strdup(location->function);
	return mw_format("JIT code at 0x%" PRIx64, location->module_offset);
}

uint64_t mw_cause_id(struct mw_cause cause)
{
	return mw_hash_text(cause.socket, mw_kind_name(cause.kind) ?: "");
}

const char *mw_finding_no_lines(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->origin.no_lines || access->location.no_lines)
			return access->origin.no_lines ?: access->location.no_lines;
	return finding->no_lines;
}

const char *mw_finding_no_excerpt(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->origin.no_excerpt || access->location.no_excerpt)
			return access->origin.no_excerpt ?: access->location.no_excerpt;
	return finding->no_excerpt;
}

const char *mw_finding_kind_name(const struct mw_finding *finding)
{
	return mw_kind_name(finding->kind) ?: finding->unknown_kind;
}

void mw_finding_scale_cost(struct mw_finding *finding, double factor)
{
	finding->time_share *= factor;
	finding->lock.stall_share *= factor;
	finding->lock.spin_share *= factor;
	finding->lock.kernel_share *= factor;
	finding->lock.blocked_share *= factor;
	mw_vec_for_each(access, &finding->accesses)
		access->time_share *= factor;
}

void mw_findings_set_whole(struct mw_findings *findings, uint64_t whole_ns)
{
	mw_vec_for_each(finding, &findings->list) {
		if (!finding->whole_ns || finding->whole_ns >= whole_ns)
			continue;
		mw_finding_scale_cost(finding, (double)finding->whole_ns / (double)whole_ns);
		finding->whole_ns = whole_ns;
	}
}

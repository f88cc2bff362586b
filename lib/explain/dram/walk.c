// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "explain/advice/walks.h"
#include "explain/dram/walk.h"
#include "explain/naming/naming.h"

#define MAX_FIELDS 8
#define MANY_BLOCKS 16
/* A smaller gain is within the noise of most measurements. */
#define MIN_GAIN_OF_PAGES 1.08

static bool is_touched(const struct mw_loop *loop, const struct mw_part *record,
		       const struct mw_member *member)
{
	int64_t size = (int64_t)record->type->size;
	bool goes_through_array = size && loop->step && loop->step % size == 0;

	for (unsigned int i = 0; i < loop->nr_touches; i++) {
		int64_t start = (int64_t)record->offset + loop->touches[i].offset;

		/* The touch may be of a neighbour in the array. */
		if (goes_through_array)
			start = (start % size + size) % size;
		if (start < (int64_t)(member->offset + member->size) &&
		    start + loop->touches[i].size > (int64_t)member->offset)
			return true;
	}
	return false;
}

static void learn_from_type(struct mw_dram_facts *facts, const struct mw_piece *lead)
{
	const struct mw_finding_access *access = &((const struct mw_label *)lead->label)->access;
	const struct mw_datum *datum = &access->datum;
	const struct mw_part *record = NULL;
	struct mw_path path;

	if (!datum->type || datum->ambiguous || !facts->walk.used_bytes)
		return;
	mw_type_locate(datum->type, datum->offset, access->size, &path);
	/* The element is the outermost record within the innermost array that holds one. */
	for (const struct mw_part *part = path.parts; part < path.parts + path.count; part++)
		if (mw_type_is_own_record(part->type) &&
		    (!record || part[-1].type->kind == MW_TYPE_ARRAY))
			record = part;
	if (!record)
		return;
	/* Arrays of one record that start at different offsets look like the columns of one array. */
	if (facts->remedy == MW_REMEDY_INTERCHANGE_LOOPS &&
	    record->type->size == facts->walk.stride && record->member &&
	    record->member->type->kind != MW_TYPE_ARRAY)
		facts->remedy = MW_REMEDY_SPLIT_FIELDS;
	mw_vec_for_each(member, &record->type->members)
		if (member->name && facts->used_fields.count < MAX_FIELDS &&
		    is_touched(&lead->site->gait->loop, record, member))
			*mw_vec_push(&facts->used_fields) = mw_text_copy(member->name);
}

static uint64_t block_bytes_of(const struct mw_finding *finding, const struct mw_usage *usage)
{
	const struct mw_object *object = &finding->object;

	return object->allocated_at && object->size <= usage->footprint / MANY_BLOCKS ?
		       object->size :
		       0;
}

/* Such as "grid.c:31". Stores that only fill memory seldom stall, so theirs is another line than the stall's. */
static char *place_of_change(const struct mw_piece *lead, enum mw_remedy remedy)
{
	const struct mw_loop *loop = &lead->site->gait->loop;
	struct mw_location location = {};
	struct mw_call_chain chain;
	char *place;

	if (remedy != MW_REMEDY_STREAMING_STORES || !loop->is_read)
		return mw_location_place(&((const struct mw_label *)lead->label)->access.location);
	mw_chain_of_accessor(&chain, &lead->cell->example);
	mw_name_code(&chain, lead->site->ip + loop->companion.start, &location);
	place = mw_location_place(&location);
	mw_location_uninit(&location);
	return place;
}

static bool language_allows(const struct mw_finding *finding)
{
	const struct mw_walk_words *words = mw_walk_words_of(finding);
	const struct mw_dram_facts *facts = &finding->dram;

	/* A batch of plain loads is no substitute where the loop is much like one already. */
	if (facts->remedy == MW_REMEDY_FEWER_STREAMS ||
	    (facts->remedy == MW_REMEDY_PREFETCH &&
	     (facts->walk.nr_streams || facts->walk.overlaps)))
		return words->prefetch;
	return facts->remedy != MW_REMEDY_STREAMING_STORES || words->streaming_store;
}

static void choose_remedy(struct mw_finding *finding, const struct mw_verdict *verdict)
{
	struct mw_dram_facts *facts = &finding->dram;

	if (!language_allows(finding))
		facts->remedy = MW_REMEDY_MOVE_LESS;
	finding->gain = mw_walk_gain(verdict, facts->remedy);
	if (facts->pages.gain.expected >= max(finding->gain.expected, MIN_GAIN_OF_PAGES)) {
		facts->remedy = MW_REMEDY_HUGE_PAGES;
		finding->gain = facts->pages.gain;
	}
}

static void defer_to(struct mw_finding *finding, const struct mw_finding *lead)
{
	finding->fix.change = lead->fix.change;
	finding->fix.same_as = lead->id;
	finding->gain =
		(struct mw_gain){ .lack = "it is part of that of the finding with the same fix" };
}

static bool shares_fix(struct mw_finding *finding, const struct mw_findings *findings)
{
	for (const struct mw_finding *lead = findings->list.items; lead < finding; lead++) {
		if (!finding->fix.change || lead->fix.change != finding->fix.change ||
		    lead->pid != finding->pid || lead->dram.remedy == MW_REMEDY_HUGE_PAGES)
			continue;
		defer_to(finding, lead);
		finding->dram.remedy = lead->dram.remedy;
		finding->advice = mw_strdup(lead->advice);
		return true;
	}
	return false;
}

/* A line that was inlined twice is two loops, and one change to it. */
static void join_equal_advice(struct mw_finding *finding, const struct mw_findings *findings)
{
	for (struct mw_finding *lead = findings->list.items; lead < finding; lead++) {
		if (lead->pid != finding->pid || finding->dram.remedy == MW_REMEDY_HUGE_PAGES ||
		    !lead->gain.expected || !finding->gain.expected ||
		    !mw_text_equal(lead->advice, finding->advice))
			continue;
		lead->gain = mw_walk_gain_of_both(lead->gain, finding->gain);
		defer_to(finding, lead);
		return;
	}
}

void mw_explain_walk(struct mw_finding *finding, const struct mw_verdict *verdict,
		     const struct mw_findings *findings)
{
	char *place;

	finding->dram.block_bytes = block_bytes_of(finding, &verdict->usage);
	finding->language = mw_language_name(mw_language_of(finding, NULL));
	finding->fix.change = verdict->change;
	if (verdict->lead)
		learn_from_type(&finding->dram, verdict->lead);
	if (shares_fix(finding, findings))
		return;
	choose_remedy(finding, verdict);
	if (verdict->lead) {
		place = place_of_change(verdict->lead, finding->dram.remedy);
		mw_advise_walk(finding, &verdict->lead->site->gait->loop, place);
		free(place);
	}
	mw_advise(finding);
	join_equal_advice(finding, findings);
}

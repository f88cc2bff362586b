// SPDX-License-Identifier: GPL-2.0-only
/* Allocation sites, in terms that hold for every run of one build. */
#include "base/text.h"
#include "explain/naming/naming.h"
#include "explain/repair/repair.h"
#include "symbols/binary.h"
#include "finding/repair_plan.h"

static bool same_site(const struct mw_repair_site *a, const struct mw_repair_site *b)
{
	if (a->calls.count != b->calls.count)
		return false;
	for (size_t i = 0; i < a->calls.count; i++)
		if (a->calls.items[i].offset != b->calls.items[i].offset ||
		    !mw_text_equal(a->calls.items[i].path, b->calls.items[i].path))
			return false;
	return true;
}

/* Takes over @site. */
static void add_site(struct mw_repair *repair, struct mw_repair_site *site)
{
	bool unwanted = repair->sites.count == MW_REPAIR_MAX_RULES;

	mw_vec_for_each(known, &repair->sites)
		unwanted |= same_site(known, site);
	if (unwanted)
		mw_repair_site_uninit(site);
	else
		*mw_vec_push(&repair->sites) = *site;
}

static void add_call(struct mw_repair_site *site, const struct mw_call_chain *chain,
		     unsigned int index)
{
	const struct mw_activation *frame = &chain->frames.items[index];
	const char *build_id = frame->binary ? mw_binary_build_id(frame->binary) : NULL;

	if (!build_id) {
		site->obstacle =
			frame->binary ?
				"the code that allocates it has no build id; link with -Wl,--build-id" :
				"the code that allocates it is in no file that could be read";
		return;
	}
	if (!site->mapped && !mw_binary_is_runtime(frame->binary) &&
	    mw_binary_find_function(frame->binary, "malloc"))
		site->obstacle =
			"the allocator is linked into the program, where no library can come before it";
	*mw_vec_push(&site->calls) = (struct mw_repair_call){
		mw_text_copy(chain->mappings[index]->image->path),
		mw_strdup(build_id),
		frame->offset,
	};
}

void mw_repair_note(struct mw_repair *repair, const struct mw_accessor *accessor)
{
	struct mw_repair_site site = {};
	struct mw_call_chain chain;
	unsigned int depth;

	if (!mw_allocation_holds(accessor->allocation, accessor->line_address + accessor->offset))
		return;
	mw_chain_of_allocation(&chain, accessor->process, accessor->allocation);
	if (!chain.frames.count)
		return;
	site.mapped = accessor->allocation->mapped;
	site.allocated_at = mw_name_allocation_site(&chain);
	depth = mw_allocation_depth(&chain);
	for (unsigned int i = 0; i < min(depth, MW_REPAIR_MAX_CALLS); i++)
		add_call(&site, &chain, i);
	add_site(repair, &site);
}

void mw_repair_merge(struct mw_repair *into, struct mw_repair *from)
{
	mw_vec_for_each(site, &from->sites)
		add_site(into, site);
	mw_vec_free(&from->sites);
}

// SPDX-License-Identifier: GPL-2.0-only
/* What is patched into each of the patient's texts: its gates, and the jumps to its translation. */
#include <inttypes.h>

#include "repair/remap/delivery.h"
#include "repair/remap/fitness.h"
#include "repair/remap/operation.h"
#include "repair/remap/room.h"

#define PAGE MW_SMALL_PAGE_SIZE
#define TRANSLATION_ROOM (384 << 10)
#define ROOM_FOR_A_GATE 256
/* No shorter instruction has room for every jump. */
#define LONG_INSTRUCTION 5

static bool is_pristine(const struct mw_operation *operation, const struct mw_text *text,
			struct mw_refusal *refusal)
{
	const struct mw_vma *vma = mw_patient_vma(&operation->patient, text->start);

	if (vma && vma->executable && vma->start == text->start &&
	    vma->end - vma->start == text->size)
		return mw_remap_suits_code(&operation->patient, vma, refusal);
	return mw_refuse(refusal, MW_REMAP_SYSTEM_CALL, "it has unloaded %s", text->path);
}

bool mw_operation_read_code(struct mw_operation *operation)
{
	if (!mw_texts_read(&operation->texts, &operation->patient, operation->refusal))
		return false;
	mw_vec_for_each(text, &operation->texts.list) {
		struct mw_module *module = mw_vec_push(&operation->modules);

		*module = (struct mw_module){ text, .gates = { text, &operation->hops },
					      .is_patched = mw_zalloc(text->size / PAGE + 1) };
		if (!mw_arch_find_gates(text, &module->gate_sites, operation->refusal) ||
		    (module->gate_sites.list.count &&
		     !is_pristine(operation, text, operation->refusal)))
			return false;
	}
	return true;
}

void mw_operation_forget_code(struct mw_operation *operation)
{
	mw_vec_for_each(module, &operation->modules) {
		mw_vec_free(&module->gate_sites.list);
		mw_jumps_uninit(&module->gates);
		free(module->is_patched);
	}
	mw_vec_free(&operation->modules);
	mw_delivery_uninit(&operation->installed);
	mw_texts_uninit(&operation->texts);
}

static struct mw_module *module_at(const struct mw_operation *operation, uint64_t address)
{
	const struct mw_text *text = mw_texts_find(&operation->texts, address);

	return text ? &operation->modules.items[text - operation->texts.list.items] : NULL;
}

static bool can_translate(const struct mw_operation *operation, struct mw_module *module,
			  struct mw_refusal *why_not)
{
	if (!module->is_checked &&
	    (module->gate_sites.list.count ||
	     is_pristine(operation, module->text, &module->obstacle)) &&
	    mw_arch_has_restartable_code(module->text, 0))
		mw_refuse(&module->obstacle, MW_REMAP_CODE,
			  "%s has restartable sequences, which must run where they are",
			  module->text->path);
	module->is_checked = true;
	if (module->obstacle.obstacle)
		*why_not = module->obstacle;
	return !module->obstacle.obstacle;
}

bool mw_operation_can_redirect(struct mw_operation *operation, uint64_t instruction, bool has_run,
			       struct mw_refusal *why_not)
{
	struct mw_module *module = module_at(operation, instruction);
	struct mw_access_form form;
	struct mw_site site;

	if (!module)
		return mw_refuse(why_not, MW_REMAP_CODE,
				 "the code at %#" PRIx64 " is in none of its files", instruction);
	if (!can_translate(operation, module, why_not))
		return false;
	return (mw_arch_site_at(module->text, instruction, has_run, &site) &&
		mw_arch_access_form(module->text, instruction, &form)) ||
	       mw_refuse(why_not, MW_REMAP_CODE,
			 "%s has no instruction at %#" PRIx64 " that can be redirected",
			 module->text->path,
			 instruction - module->text->start + module->text->offset);
}

static bool refuse_translation(struct mw_operation *operation, const struct mw_text *text)
{
	return mw_refuse(operation->refusal, MW_REMAP_CODE,
			 "the new code for %s is too large, or finds no room near it", text->path);
}

/* Delivers the text with its gates and with @jumps, which may be those. */
static void add_text(struct mw_operation *operation, struct mw_module *module,
		     struct mw_jumps *jumps, struct mw_delivery *delivery)
{
	const struct mw_text *text = module->text;

	mw_vec_for_each(range, &jumps->fixed) {
		module->is_patched[(range->start - text->start) / PAGE] = true;
		module->is_patched[(range->end - 1 - text->start) / PAGE] = true;
	}
	*mw_vec_push(&operation->patient.patched) =
		(struct mw_range){ text->start, text->start + text->size };
	mw_jumps_lay(&module->gates);
	mw_jumps_lay(jumps);
	mw_delivery_add_text(delivery, text, module->is_patched);
	mw_jumps_lift(jumps);
	mw_jumps_lay(&module->gates);
	mw_delivery_note_gates(delivery);
	mw_jumps_lift(&module->gates);
}

/* Long ones first, since the others take a hop. */
static uint64_t add_at_best(struct mw_jumps *jumps, const struct mw_way_in *ways_in, size_t count,
			    uint64_t target)
{
	struct mw_way_in sorted[MW_MAX_WAYS_IN];
	size_t nr_sorted = 0;

	for (size_t i = 0; i < count; i++)
		if (ways_in[i].length >= LONG_INSTRUCTION)
			sorted[nr_sorted++] = ways_in[i];
	for (size_t i = count; i--;)
		if (ways_in[i].length < LONG_INSTRUCTION)
			sorted[nr_sorted++] = ways_in[i];
	return mw_jumps_add(jumps, sorted, nr_sorted, target);
}

/*
 * With a jump in the place of the call itself, threads sleep in our code, even after the repair's end. But an
 * unknown call may be one that can be cancelled, and a gate that cannot restart would lose the cancel.
 */
static struct mw_gate choose_gate(struct mw_jumps *jumps, const struct mw_site *site,
				  uint64_t entry)
{
	size_t nr_own = site->nr_ways_in && site->ways_in->address == site->address;
	uint64_t start =
		add_at_best(jumps, site->ways_in + nr_own, site->nr_ways_in - nr_own, entry);

	if (!start && site->call == MW_UNKNOWN_CALL)
		start = mw_jumps_add(jumps, site->ways_in, nr_own, entry);
	if (start)
		return (struct mw_gate){ site, start, true };
	start = add_at_best(jumps, site->last_resorts, site->nr_last_resorts, entry);
	if (start)
		return (struct mw_gate){ site, start, false };
	return (struct mw_gate){ site, mw_jumps_add(jumps, site->ways_in, nr_own, entry), true };
}

static bool choose_gates(struct mw_operation *operation, struct mw_module *module, uint64_t start,
			 struct mw_gates *gates)
{
	for (size_t i = module->gate_sites.list.count; i--;) {
		const struct mw_site *site = &module->gate_sites.list.items[i];
		struct mw_gate gate =
			choose_gate(&module->gates, site, mw_arch_entry(start, gates->list.count));

		if (!gate.start)
			return mw_refuse(operation->refusal, MW_REMAP_CODE,
					 "no jump fits before the system call at %#" PRIx64
					 " in %s",
					 site->address - module->text->start + module->text->offset,
					 module->text->path);
		*mw_vec_push(&gates->list) = gate;
	}
	return true;
}

static bool add_gates(struct mw_operation *operation, struct mw_module *module,
		      struct mw_delivery *delivery)
{
	struct mw_translation_job job = {
		module->text,
		.room = round_up(module->gate_sites.list.count * ROOM_FOR_A_GATE, PAGE) + PAGE,
	};
	struct mw_gates gates = {};
	bool done;

	job.start = mw_room_near(&operation->agent, module->text->start, job.room);
	done = job.start && choose_gates(operation, module, job.start, &gates);
	mw_jumps_lift(&module->gates);
	done = done && (mw_arch_make_gates(&job, &gates, operation->agent.base, mw_agent_header(),
					   mw_vec_push(&delivery->code)) ||
			refuse_translation(operation, module->text));
	mw_vec_free(&gates.list);
	add_text(operation, module, &module->gates, delivery);
	return done;
}

bool mw_operation_install_gates(struct mw_operation *operation, bool of_loader)
{
	struct mw_delivery delivery = { .completes_gates = !of_loader };
	bool done = true;

	mw_vec_for_each(module, &operation->modules)
		if (module->gate_sites.list.count && module->is_loader == of_loader)
			done = done && add_gates(operation, module, &delivery);
	done = done && mw_deliver(&delivery, &operation->hops);
	mw_delivery_uninit(&delivery);
	return done;
}

static int compare_backwards(const void *a, const void *b)
{
	return mw_compare(((const struct mw_site *)b)->address,
			  ((const struct mw_site *)a)->address);
}

static void find_sites(const struct mw_text *text, const struct mw_remap_layout *layout,
		       struct mw_sites *sites)
{
	mw_vec_for_each(access, &layout->accesses) {
		struct mw_site site;
		unsigned int count = 0;

		if (access->instruction - text->start >= text->size ||
		    !mw_arch_site_at(text, access->instruction, true, &site))
			continue;
		while (count < site.nr_ways_in &&
		       mw_arch_can_move(text, site.ways_in[count].address))
			count++;
		site.nr_ways_in = count;
		*mw_vec_push(&sites->list) = site;
	}
	mw_vec_sort(&sites->list, compare_backwards);
}

/* An access that gets no jump is still redirected for threads that come to it within the translation. */
static bool translate(struct mw_operation *operation, struct mw_translation_job job,
		      const struct mw_sites *sites, struct mw_jumps *jumps,
		      struct mw_translation *code)
{
	struct mw_addresses entries = {};
	bool done;

	job.text = jumps->text;
	job.entries = &entries;
	job.start = mw_room_near(&operation->agent, job.text->start, job.room);
	if (!job.start)
		return false;
	mw_vec_for_each(site, &sites->list) {
		uint64_t chosen = mw_jumps_add(jumps, site->ways_in, site->nr_ways_in,
					       mw_arch_entry(job.start, entries.list.count));

		if (chosen)
			*mw_vec_push(&entries.list) = chosen;
	}
	mw_jumps_lift(jumps);
	done = (entries.list.count ||
		mw_refuse(operation->refusal, MW_REMAP_CODE,
			  "no jump fits before the accesses in %s", job.text->path)) &&
	       (mw_arch_translate(&job, code) || refuse_translation(operation, job.text));
	mw_vec_free(&entries.list);
	return done;
}

static bool add_translation(struct mw_operation *operation, struct mw_module *module,
			    struct mw_translation_job job, struct mw_delivery *delivery)
{
	struct mw_jumps jumps = { module->text, &operation->hops, &module->gates };
	struct mw_sites sites = {};
	bool done = true;

	find_sites(module->text, job.layout, &sites);
	if (sites.list.count) {
		mw_jumps_lay(&module->gates);
		done = translate(operation, job, &sites, &jumps, mw_vec_push(&delivery->code));
		mw_jumps_lift(&module->gates);
	}
	if (sites.list.count || module->is_translated)
		add_text(operation, module, &jumps, delivery);
	mw_jumps_uninit(&jumps);
	module->is_translated = sites.list.count;
	mw_vec_free(&sites.list);
	return done;
}

/* Near its home, so that an instruction can reach both from the same register. The map follows the shadows. */
static bool add_page(struct mw_operation *operation, struct mw_split_page *page,
		     struct mw_delivery *delivery)
{
	size_t size = page->nr_groups * PAGE;
	const struct mw_vma *vma;

	page->shadows = mw_room_near(&operation->agent, page->home, size + sizeof(page->map));
	page->map_address = page->shadows + size;
	if (!page->shadows)
		return false;
	vma = mw_patient_vma(&operation->patient, page->home);
	*mw_vec_push(&delivery->pages) =
		(struct mw_agent_page){ page->home, vma && vma->inode, page->shadows,
					page->nr_groups,
					page->map_address + offsetof(struct mw_page_map, group) };
	return mw_patient_write(&operation->patient, page->map_address, &page->map,
				sizeof(page->map)) ||
	       mw_refuse(operation->refusal, MW_REMAP_ENDED, "its memory cannot be written");
}

bool mw_operation_install(struct mw_operation *operation, struct mw_remap_layout *layout,
			  uint64_t sightings, uint64_t counters)
{
	struct mw_translation_job job = { .room = TRANSLATION_ROOM,
					  .layout = layout,
					  .sightings = sightings,
					  .counters = counters,
					  .ballast = counters ? operation->ballast : 0 };
	struct mw_delivery *delivery = &operation->installed;
	bool done = mw_operation_goes_on(operation);

	mw_delivery_uninit(delivery);
	mw_vec_for_each(page, &layout->pages)
		done = done && add_page(operation, page, delivery);
	mw_vec_for_each(module, &operation->modules)
		done = done && add_translation(operation, module, job, delivery);
	return done && mw_deliver(delivery, &operation->hops);
}

uint64_t mw_operation_original_of(const struct mw_operation *operation, uint64_t address)
{
	uint64_t original = 0;

	mw_vec_for_each(code, &operation->installed.code)
		mw_vec_for_each(way, &code->ways_back)
			if (address - code->start < code->size &&
			    code->start + way->offset <= address)
				original = way->original;
	return original ?: address;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Reads the table of sightings, and empties it, again and again. */
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "repair/remap/operation.h"

#define NR_SIGHTINGS (1U << MW_SIGHTING_BITS)
/* Together, long enough for threads that take turns on a CPU. */
#define NR_LOOKS 16
#define LOOK_US 1000
#define MAX_TOUCHES 100000

static bool is_blamed(const struct mw_operation *operation, uint64_t instruction)
{
	mw_vec_for_each(blamed, &operation->request->instructions)
		if (*blamed == instruction)
			return true;
	return false;
}

/* NULL if the instruction is not one that is recorded. */
static const struct mw_access_form *form_of(struct mw_operation *operation, struct mw_table *forms,
					    uint64_t instruction)
{
	struct mw_access_form *form = mw_table_get(forms, instruction);
	const struct mw_text *text;

	if (!form) {
		form = mw_zalloc(sizeof(*form));
		mw_table_set(forms, instruction, form);
		text = mw_texts_find(&operation->texts, instruction);
		if (text)
			mw_arch_access_form(text, instruction, form);
	}
	return form->size ? form : NULL;
}

static void take_sighting(struct mw_operation *operation, struct mw_table *forms,
			  const struct mw_sighting *seen)
{
	uint64_t thread = seen->mark - (seen->instruction << MW_MARK_SHIFT);
	uint64_t key =
		mw_hash(mw_hash(mw_hash(thread, seen->instruction), seen->base), seen->index);
	uintptr_t number = (uintptr_t)mw_table_get(&operation->touch_numbers, key);
	struct mw_touches *touches = &operation->touches;
	const struct mw_access_form *form;

	if (number) {
		touches->list.items[number - 1].count++;
		return;
	}
	form = thread >> MW_MARK_SHIFT ? NULL : form_of(operation, forms, seen->instruction);
	if (!form || touches->list.count == MAX_TOUCHES)
		return;
	*mw_vec_push(&touches->list) = (struct mw_touch){
		thread,
		{ seen->instruction, seen->base, seen->index },
		seen->base + seen->index * form->scale + form->displacement,
		form->size,
		form->writes,
		is_blamed(operation, seen->instruction),
		1,
	};
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	mw_table_set(&operation->touch_numbers, key, (void *)touches->list.count);
}

static bool look(struct mw_operation *operation, struct mw_table *forms, struct mw_sighting *table)
{
	const size_t size = NR_SIGHTINGS * sizeof(*table);

	memset(table, 0, size);
	if (!mw_patient_write(&operation->patient, operation->sightings, table, size))
		return false;
	usleep(LOOK_US);
	if (!mw_patient_read(&operation->patient, operation->sightings, table, size))
		return false;
	for (const struct mw_sighting *seen = table; seen < table + NR_SIGHTINGS; seen++)
		if (seen->mark && seen->mark == seen->mark_again)
			take_sighting(operation, forms, seen);
	return true;
}

bool mw_operation_survey(struct mw_operation *operation)
{
	struct mw_agent_request on = { .verb = MW_AGENT_SWITCH_ON,
				       .duration_ns = MW_ROLLBACK_PAUSE_NS };
	struct mw_agent_request off = { .verb = MW_AGENT_SWITCH_OFF };
	struct mw_access_form *form;
	struct mw_table forms = {};
	struct mw_sighting *table;

	if (!mw_agent_ask(&operation->agent, on))
		return false;
	table = mw_must(aligned_alloc(MW_LINE_SIZE, NR_SIGHTINGS * sizeof(*table)));
	for (int i = 0; i < NR_LOOKS && look(operation, &forms, table); i++)
		;
	free(table);
	mw_table_for_each(form, &forms)
		free(form);
	mw_table_free(&forms);
	return mw_agent_ask(&operation->agent, off);
}

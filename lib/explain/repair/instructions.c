// SPDX-License-Identifier: GPL-2.0-only
/* The instructions that use a contended line, in terms that hold for every run of one build. */
#include <string.h>

#include "base/text.h"
#include "explain/repair/repair.h"
#include "process/files.h"

static int writers_first(const void *left, const void *right)
{
	const struct mw_repair_instruction *a = left, *b = right;

	return mw_compare(b->writes, a->writes)		  ?:
		       strcmp(a->code.path, b->code.path) ?:
		       mw_compare(a->code.offset, b->code.offset);
}

/* Takes over @added. */
static void add_instruction(struct mw_repair *repair, struct mw_repair_instruction *added)
{
	mw_vec_for_each(known, &repair->instructions) {
		if (known->address == added->address) {
			mw_repair_call_uninit(&added->code);
			return;
		}
	}
	*mw_vec_push(&repair->instructions) = *added;
	mw_vec_sort(&repair->instructions, writers_first);
	if (repair->instructions.count > MW_REMAP_MAX_INSTRUCTIONS)
		mw_repair_call_uninit(
			&repair->instructions.items[--repair->instructions.count].code);
}

void mw_repair_note_instruction(struct mw_repair *repair, const struct mw_accessor *accessor)
{
	const struct mw_mapping *mapping = mw_space_find(&accessor->process->space, accessor->ip);
	struct mw_binary *binary;

	/* Where the code was not decoded, the ip may be that of the instruction after the access. */
	if (accessor->in_kernel || accessor->size_unknown)
		return;
	/* There is none for a file that is hidden from the user who gets the finding. */
	binary = mw_process_binary(accessor->process, mapping);
	if (!binary)
		return;
	add_instruction(repair, &(struct mw_repair_instruction){
					{ mw_text_copy(mapping->image->path),
					  mw_strdup(mw_binary_build_id(binary)),
					  mw_mapping_offset(mapping, accessor->ip) },
					accessor->ip,
					accessor->write,
				});
}

void mw_repair_merge_instructions(struct mw_repair *into, struct mw_repair *from)
{
	mw_vec_for_each(instruction, &from->instructions)
		add_instruction(into, instruction);
	mw_vec_free(&from->instructions);
}

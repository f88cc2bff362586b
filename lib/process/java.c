// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "process/java.h"

#define MAX_INSTRUCTIONS 2048
/* Findings point into views, so none can be dropped. This counts the text that they are made from. */
#define MAX_VIEWED_BYTES (32 << 20)
/* HotSpot aligns objects to this, unless it is told otherwise. */
#define OBJECT_ALIGN 8

/* @block is a reference. @agrees_with is the hash of the last other names that were found to be of its method. */
struct instruction {
	struct mw_allocation *block;
	uint64_t agrees_with;
};

/* @instructions and @observed are by address, and @views is by the hash of a block's names. */
struct mw_java {
	struct mw_table instructions;
	struct mw_table observed;
	struct mw_table views;
	size_t nr_viewed_bytes;
	bool is_withheld;
};

struct mw_java *mw_java_new(void)
{
	return mw_zalloc(sizeof(struct mw_java));
}

static void forget_instructions(struct mw_table *instructions)
{
	struct instruction *instruction;

	mw_table_for_each(instruction, instructions) {
		mw_allocation_put(instruction->block);
		free(instruction);
	}
	mw_table_free(instructions);
}

void mw_java_free(struct mw_java *java)
{
	struct mw_java_view *view;

	if (!java)
		return;
	forget_instructions(&java->instructions);
	forget_instructions(&java->observed);
	mw_table_for_each(view, &java->views) {
		mw_vec_for_each(member, &view->type.members)
			free((char *)member->declaration);
		mw_vec_free(&view->type.members);
		mw_java_names_uninit(&view->names);
		free(view->part_types);
		free(view);
	}
	mw_table_free(&java->views);
	free(java);
}

void mw_java_withhold(struct mw_java *java)
{
	if (java)
		java->is_withheld = true;
}

/* Tells apart the methods that were compiled, whatever they inline. */
static uint64_t method_of(const struct mw_allocation *block)
{
	struct mw_java_names names;
	uint64_t hash = 0;

	mw_java_names_read(&names, block->names);
	if (names.nr_inlined)
		hash = mw_hash_text(0, names.frames.items[names.nr_inlined - 1].function ?: "");
	mw_java_names_uninit(&names);
	return hash;
}

/* The JVM frees compiled code, and may then put another method at its address. */
static bool is_same_method(struct instruction *known, const struct mw_allocation *block)
{
	if (block->names_hash != known->agrees_with && method_of(block) != method_of(known->block))
		return false;
	known->agrees_with = block->names_hash;
	return true;
}

/* An instruction's source line is found by what it accesses, so names with an object are better. */
void mw_process_note_java(struct mw_process *process, uint64_t ip, struct mw_allocation *block,
			  bool for_observer)
{
	struct instruction *known;
	struct mw_table *instructions;

	if (!process->java)
		return;
	instructions = for_observer ? &process->java->observed : &process->java->instructions;
	known = mw_table_get(instructions, ip);
	if (known && known->block->size && !block->size && is_same_method(known, block))
		return;
	if (!known && instructions->count == MAX_INSTRUCTIONS)
		forget_instructions(instructions);
	if (!known) {
		known = mw_zalloc(sizeof(*known));
		mw_table_set(instructions, ip, known);
	}
	mw_allocation_get(block);
	mw_allocation_put(known->block);
	*known = (struct instruction){ block, block->names_hash };
}

const struct mw_allocation *mw_process_java_at(const struct mw_process *process, uint64_t ip,
					       bool for_observer)
{
	const struct mw_java *java = process->java;
	const struct instruction *known = java ? mw_table_get(&java->instructions, ip) : NULL;

	if (!known && java && for_observer)
		known = mw_table_get(&java->observed, ip);
	return known ? known->block : NULL;
}

static bool is_sound(const struct mw_java_part *part)
{
	return part->type && part->size && part->size <= MW_MAX_TYPE_ALIGN &&
	       part->offset <= UINT32_MAX && part->count <= MW_MAX_TYPE_SIZE / MW_MAX_TYPE_ALIGN;
}

/* @types has room for two: a value's, and an array's. */
static void add_member(struct mw_type *record, const struct mw_java_part *part,
		       struct mw_type *types)
{
	struct mw_member *member = mw_vec_push(&record->members);

	types[0] = (struct mw_type){
		.kind = part->is_reference ? MW_TYPE_POINTER : MW_TYPE_SCALAR,
		.name = part->type,
		.size = part->size,
		.align = min(part->size & -part->size, OBJECT_ALIGN),
		.language = MW_LANGUAGE_JAVA,
		.lock = mw_text_equal(part->name, MW_JAVA_HEADER) ||
			mw_text_equal(part->name, MW_JAVA_MONITOR),
	};
	types[1] = (struct mw_type){
		.kind = MW_TYPE_ARRAY,
		.size = part->size * part->count,
		.align = types->align,
		.element = types,
		.language = MW_LANGUAGE_JAVA,
	};
	member->name = part->name;
	member->type = part->name ? &types[0] : &types[1];
	member->offset = part->offset;
	member->size = member->type->size;
	if (part->is_own && part->name)
		member->declaration = mw_format("%s%s %s", part->is_volatile ? "volatile " : "",
						part->type, part->name);
	member->declared.file = part->file;
	record->size = max(record->size, round_up(member->offset + member->size, OBJECT_ALIGN));
}

static void make_type(struct mw_java_view *view)
{
	const struct mw_java_names *names = &view->names;

	view->type = (struct mw_type){
		.kind = MW_TYPE_RECORD,
		.name = names->type,
		.tag = names->tag,
		.align = OBJECT_ALIGN,
		.language = MW_LANGUAGE_JAVA,
		.system = names->system,
		.lock = mw_text_starts_with(names->type, "java.util.concurrent.locks."),
		.declared.file = names->file,
	};
	view->part_types = mw_zalloc((2 * names->parts.count + 1) * sizeof(*view->part_types));
	mw_vec_for_each(part, &names->parts)
		if (is_sound(part))
			add_member(&view->type, part,
				   &view->part_types[2 * (part - names->parts.items)]);
}

const struct mw_java_view *mw_process_java_view(const struct mw_process *process,
						const struct mw_allocation *block)
{
	struct mw_java *java = process->java;
	struct mw_java_view *view;

	if (!java || java->is_withheld || !block || !block->names)
		return NULL;
	view = mw_table_get(&java->views, block->names_hash);
	if (view || java->nr_viewed_bytes > MAX_VIEWED_BYTES)
		return view;
	java->nr_viewed_bytes += sizeof(*view) + strlen(block->names);
	view = mw_zalloc(sizeof(*view));
	mw_java_names_read(&view->names, block->names);
	if (view->names.type)
		make_type(view);
	mw_table_set(&java->views, block->names_hash, view);
	return view;
}

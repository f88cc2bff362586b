// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <string.h>

#include "base/hash.h"
#include "symbols/reader/types.h"

void mw_received_uninit(struct mw_received *received)
{
	char *text;

	mw_vec_for_each(type, &received->types) {
		mw_vec_free(&(*type)->members);
		free(*type);
	}
	mw_vec_free(&received->types);
	mw_table_for_each(text, &received->texts)
		free(text);
	mw_table_free(&received->texts);
}

const char *mw_receive_text(struct mw_received *received, struct mw_packet *packet)
{
	const char *text = mw_take_text(packet);
	uint64_t key;
	char *kept;

	if (!text)
		return NULL;
	for (key = mw_hash_text(0, text); (kept = mw_table_get(&received->texts, key)); key++)
		if (!strcmp(kept, text))
			return kept;
	kept = mw_strdup(text);
	mw_table_set(&received->texts, key, kept);
	received->nr_bytes += strlen(kept) + sizeof(struct mw_table_slot);
	return kept;
}

static uint64_t number_of(const struct mw_table *sent, const struct mw_type *type)
{
	return (uintptr_t)mw_table_get(sent, (uintptr_t)type);
}

static void put_declared(struct mw_packet *packet, const struct mw_declared *declared)
{
	mw_put_text(packet, declared->file);
	mw_put_number(packet, declared->line);
	mw_put_number(packet, declared->column);
}

static void put_member(struct mw_packet *packet, const struct mw_table *sent,
		       const struct mw_member *member)
{
	mw_put_text(packet, member->name);
	mw_put_text(packet, member->declaration);
	mw_put_number(packet, number_of(sent, member->type));
	mw_put_number(packet, member->offset);
	mw_put_number(packet, member->size);
	mw_put_number(packet, member->declared_align);
	mw_put_number(packet, member->bit_field);
	put_declared(packet, &member->declared);
}

/* Puts @type and all that it holds, unless they were sent before. A true flag precedes each. */
static void put_new_types(struct mw_packet *packet, struct mw_table *sent,
			  const struct mw_type *type)
{
	if (!type || number_of(sent, type))
		return;
	put_new_types(packet, sent, type->element);
	mw_vec_for_each(member, &type->members)
		put_new_types(packet, sent, member->type);

	mw_put_number(packet, true);
	mw_put_number(packet, type->kind);
	mw_put_text(packet, type->name);
	mw_put_text(packet, type->tag);
	mw_put_number(packet, type->size);
	mw_put_number(packet, type->align);
	mw_put_number(packet, number_of(sent, type->element));
	mw_put_number(packet, type->lower_bound);
	mw_put_number(packet, type->language);
	mw_put_number(packet, type->is_union);
	mw_put_number(packet, type->system);
	mw_put_number(packet, type->lock);
	mw_put_number(packet, type->open_ended);
	put_declared(packet, &type->declared);
	mw_put_number(packet, type->members.count);
	mw_vec_for_each(member, &type->members)
		put_member(packet, sent, member);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	mw_table_set(sent, (uintptr_t)type, (void *)(sent->count + 1));
}

void mw_put_datum(struct mw_packet *packet, struct mw_table *sent, const struct mw_datum *datum)
{
	put_new_types(packet, sent, datum->type);
	mw_put_number(packet, false);
	mw_put_number(packet, number_of(sent, datum->type));
	mw_put_number(packet, datum->offset);
	mw_put_text(packet, datum->holder);
	mw_put_number(packet, datum->is_variable);
	mw_put_number(packet, datum->in_array);
	mw_put_number(packet, datum->index_known);
	mw_put_number(packet, datum->index);
	mw_put_number(packet, datum->vague);
	mw_put_number(packet, datum->ambiguous);
	mw_put_number(packet, datum->is_block);
	mw_put_text(packet, datum->allocated_at);
	mw_put_number(packet, datum->open_rank);
	mw_put_number(packet, datum->is_dummy);
	mw_put_text(packet, datum->shared_ptr);
	put_declared(packet, &datum->declared);
}

static const struct mw_type *take_known_type(const struct mw_received *received,
					     struct mw_packet *packet)
{
	uint64_t number = mw_take_at_most(packet, received->types.count);

	return number ? received->types.items[number - 1] : NULL;
}

/* 0, or a power of two. */
static uint64_t take_alignment(struct mw_packet *packet)
{
	uint64_t align = mw_take_at_most(packet, MW_MAX_TYPE_ALIGN);

	mw_packet_expect(packet, !(align & (align - 1)));
	return align;
}

static void receive_declared(struct mw_received *received, struct mw_packet *packet,
			     struct mw_declared *declared)
{
	declared->file = mw_receive_text(received, packet);
	declared->line = mw_take_at_most(packet, INT_MAX);
	declared->column = mw_take_at_most(packet, INT_MAX);
	mw_packet_expect(packet, !declared->file == !declared->line);
}

static void receive_member(struct mw_received *received, struct mw_packet *packet,
			   struct mw_type *record)
{
	struct mw_member *member = mw_vec_push(&record->members);

	member->name = mw_receive_text(received, packet);
	member->declaration = mw_receive_text(received, packet);
	member->type = take_known_type(received, packet);
	member->offset = mw_take_at_most(packet, record->size);
	member->size = mw_take_at_most(packet, MW_MAX_TYPE_SIZE);
	member->declared_align = take_alignment(packet);
	member->bit_field = mw_take_flag(packet);
	receive_declared(received, packet, &member->declared);
	mw_packet_expect(packet, member->type && (member->name || !member->declaration));
	received->nr_bytes += sizeof(*member);
}

enum mw_language mw_receive_language(struct mw_packet *packet)
{
	enum mw_language language = mw_take_at_most(packet, MW_LANGUAGE_JIT);

	return language == MW_LANGUAGE_JAVA ? MW_LANGUAGE_UNKNOWN : language;
}

static void receive_type(struct mw_received *received, struct mw_packet *packet)
{
	struct mw_type *type = mw_zalloc(sizeof(*type));
	uint64_t nr_members;

	type->kind = mw_take_at_most(packet, MW_TYPE_RECORD);
	type->name = mw_receive_text(received, packet);
	type->tag = mw_receive_text(received, packet);
	type->size = mw_take_at_most(packet, MW_MAX_TYPE_SIZE);
	type->align = take_alignment(packet);
	type->element = take_known_type(received, packet);
	type->lower_bound = (int64_t)mw_take_number(packet);
	type->language = mw_receive_language(packet);
	type->is_union = mw_take_flag(packet);
	type->system = mw_take_flag(packet);
	type->lock = mw_take_flag(packet);
	type->open_ended = mw_take_flag(packet);
	receive_declared(received, packet, &type->declared);
	nr_members = mw_take_number(packet);
	mw_packet_expect(packet, type->align && (type->kind != MW_TYPE_ARRAY || type->element) &&
					 (type->kind == MW_TYPE_RECORD || !nr_members));
	while (nr_members-- && !packet->bad)
		receive_member(received, packet, type);
	*mw_vec_push(&received->types) = type;
	received->nr_bytes += sizeof(*type);
}

void mw_receive_datum(struct mw_received *received, struct mw_packet *packet,
		      struct mw_datum *datum)
{
	while (mw_take_flag(packet))
		receive_type(received, packet);
	datum->type = take_known_type(received, packet);
	datum->offset = mw_take_number(packet);
	datum->holder = mw_receive_text(received, packet);
	datum->is_variable = mw_take_flag(packet);
	datum->in_array = mw_take_flag(packet);
	datum->index_known = mw_take_flag(packet);
	datum->index = mw_take_number(packet);
	datum->vague = mw_take_flag(packet);
	datum->ambiguous = mw_take_flag(packet);
	datum->is_block = mw_take_flag(packet);
	datum->allocated_at = mw_receive_text(received, packet);
	datum->open_rank = mw_take_at_most(packet, MW_MAX_RANK);
	datum->is_dummy = mw_take_flag(packet);
	datum->shared_ptr = mw_receive_text(received, packet);
	receive_declared(received, packet, &datum->declared);
	if (!mw_packet_expect(packet, datum->type && (datum->holder || !datum->is_variable)))
		*datum = (struct mw_datum){};
}

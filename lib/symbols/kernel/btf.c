// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "base/text.h"
#include "symbols/kernel/btf.h"

void mw_btf_init(struct mw_btf *btf)
{
	libbpf_set_print(NULL);
	*btf = (struct mw_btf){ btf__parse_raw("/sys/kernel/btf/vmlinux") };
}

void mw_btf_uninit(struct mw_btf *btf)
{
	struct mw_type *type;

	mw_table_for_each(type, &btf->types) {
		mw_vec_free(&type->members);
		free((char *)type->name);
		free(type);
	}
	mw_table_free(&btf->types);
	btf__free(btf->btf);
}

/* Past qualifiers and typedefs. */
static uint32_t plain(const struct mw_btf *btf, uint32_t id)
{
	const struct btf_type *type;

	while ((type = btf__type_by_id(btf->btf, id)) && (btf_is_mod(type) || btf_is_typedef(type)))
		id = type->type;
	return type ? id : 0;
}

static const struct btf_type *plain_type(const struct mw_btf *btf, uint32_t id)
{
	return btf__type_by_id(btf->btf, plain(btf, id));
}

static uint64_t size_of(const struct mw_btf *btf, uint32_t id)
{
	int64_t size = btf__resolve_size(btf->btf, id);

	return max(size, 0);
}

static uint32_t pointee_of(const struct mw_btf *btf, uint32_t id)
{
	const struct btf_type *type = plain_type(btf, id);

	return btf_is_ptr(type) && size_of(btf, type->type) ? type->type : 0;
}

uint32_t mw_btf_pointees_of(const struct mw_btf *btf, const char *function, uint32_t *arguments,
			    unsigned int count)
{
	int id = btf__find_by_name_kind(btf->btf, function, BTF_KIND_FUNC);
	const struct btf_type *prototype;

	if (id < 0)
		return 0;
	prototype = btf__type_by_id(btf->btf, btf__type_by_id(btf->btf, id)->type);
	for (unsigned int i = 0; i < min(count, btf_vlen(prototype)); i++) {
		uint32_t type = btf_params(prototype)[i].type;

		/* A large struct takes several registers, or none. */
		if (size_of(btf, type) > sizeof(void *))
			break;
		arguments[i] = pointee_of(btf, type);
	}
	return pointee_of(btf, prototype->type);
}

uint32_t mw_btf_follow(const struct mw_btf *btf, uint32_t id, uint64_t offset)
{
	const struct btf_type *type = plain_type(btf, id);

	if (btf_is_array(type)) {
		uint64_t size = size_of(btf, btf_array(type)->type);

		return size ? mw_btf_follow(btf, btf_array(type)->type, offset % size) : 0;
	}
	if (btf_is_ptr(type))
		return offset % sizeof(void *) ? 0 : pointee_of(btf, id);
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		uint64_t within = offset - btf_member_bit_offset(type, i) / 8;
		uint32_t member = btf_members(type)[i].type;
		uint32_t found =
			within < size_of(btf, member) ? mw_btf_follow(btf, member, within) : 0;

		if (found)
			return found;
	}
	return 0;
}

static const char *name_at(const struct mw_btf *btf, uint32_t offset)
{
	const char *name = btf__name_by_offset(btf->btf, offset);

	return name && *name ? name : NULL;
}

static void add_members(struct mw_btf *btf, const struct btf_type *record, struct mw_type *type)
{
	for (int i = 0; i < btf_vlen(record); i++) {
		const struct btf_member *raw = &btf_members(record)[i];
		uint32_t first_bit = btf_member_bit_offset(record, i),
			 nr_bits = btf_member_bitfield_size(record, i);
		const struct mw_type *inner = mw_btf_type(btf, raw->type);

		/* The members of an unnamed struct or union are spelt as the record's own. */
		mw_vec_for_each(member, &inner->members) {
			if (raw->name_off)
				break;
			*mw_vec_push(&type->members) = *member;
			type->members.items[type->members.count - 1].offset += first_bit / 8;
		}
		if (!raw->name_off)
			continue;
		*mw_vec_push(&type->members) = (struct mw_member){
			.name = name_at(btf, raw->name_off),
			.type = inner,
			.offset = first_bit / 8,
			.size = nr_bits ? (first_bit % 8 + nr_bits + 7) / 8 : inner->size,
			.bit_field = nr_bits,
		};
	}
}

const struct mw_type *mw_btf_type(struct mw_btf *btf, uint32_t id)
{
	const struct btf_type *named = btf__type_by_id(btf->btf, id), *raw = plain_type(btf, id);
	struct mw_type *type = mw_table_get(&btf->types, id);
	const char *name;

	if (type)
		return type;
	while (btf_is_mod(named))
		named = btf__type_by_id(btf->btf, named->type);
	name = name_at(btf, named->name_off);
	type = mw_zalloc(sizeof(*type));
	mw_table_set(&btf->types, id, type);
	*type = (struct mw_type){
		.kind = btf_is_ptr(raw) ? MW_TYPE_POINTER : MW_TYPE_SCALAR,
		.name = name && btf_is_struct(named) ? mw_format("struct %s", name) :
						       mw_strdup(name),
		.size = size_of(btf, id),
		.align = 1,
		.language = MW_LANGUAGE_C,
	};
	if (btf_is_array(raw)) {
		type->kind = MW_TYPE_ARRAY;
		type->element = mw_btf_type(btf, btf_array(raw)->type);
	} else if (btf_is_composite(raw)) {
		type->kind = MW_TYPE_RECORD;
		type->tag = name;
		type->is_union = btf_is_union(raw);
		type->lock = mw_name_means_lock(name) || (name && strstr(name, "semaphore"));
		add_members(btf, raw, type);
		/* What is inside an atomic_t or a lock tells the reader nothing. */
		type->system = name && (type->lock || type->members.count == 1);
	}
	return type;
}

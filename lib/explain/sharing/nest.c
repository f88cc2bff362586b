// SPDX-License-Identifier: GPL-2.0-only
#include "explain/sharing/nest.h"
#include "explain/sharing/shape.h"

void nest_init(struct nest *nest, const struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;

	nest->first = nest->end = nest->path.parts;
	if (!datum->type || datum->ambiguous)
		return;
	mw_type_locate(datum->type, datum->offset, access->size, &nest->path);
	nest->end += nest->path.count;
	for (const struct mw_part *part = nest->first; datum->vague && part < nest->end; part++)
		if (part->type->kind == MW_TYPE_ARRAY)
			nest->first = part + 1;
}

const struct mw_part *nest_find(const struct nest *nest, const struct mw_type *type)
{
	for (const struct mw_part *part = nest->first; part < nest->end; part++)
		if (mw_type_equal(part->type, type))
			return part;
	return NULL;
}

const struct mw_member *pattern_member(const struct pattern *pattern,
				       const struct mw_finding_access *access)
{
	const struct mw_part *part;
	struct nest nest;

	nest_init(&nest, access);
	part = nest_find(&nest, pattern->type);
	if (!part || !part->member || start_of(access, part) != pattern->start)
		return NULL;
	/* The access may know the record from another unit's debug info. */
	mw_vec_for_each(member, &pattern->type->members)
		if (member - pattern->type->members.items ==
		    part->member - part->type->members.items)
			return member;
	return NULL;
}

const struct mw_type *access_field_type(const struct mw_finding_access *access)
{
	const struct mw_type *type = access->datum.type;
	struct nest nest;

	nest_init(&nest, access);
	for (const struct mw_part *part = nest.path.parts; part + 1 < nest.end; part++)
		if (!part->type->system &&
		    (part->member || !part[1].type->system || type == part->type))
			type = part[1].type;
	return nest.end > nest.path.parts ? type : NULL;
}

bool access_is_to_lock(const struct mw_finding_access *access)
{
	struct nest nest;

	if (mw_role_is_lock(access->role))
		return true;
	nest_init(&nest, access);
	/* The program's own data inside a lock's type, as in Rust's Mutex<T>, is not the lock. */
	for (const struct mw_part *part = nest.end; part-- > nest.path.parts;) {
		if (part->type->lock)
			return true;
		if (part->member && !part->type->system)
			break;
	}
	return access->atomic && mw_name_means_lock(access->location.via);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "explain/sharing/change.h"

static uint64_t name_of(const struct mw_object *object)
{
	const char *name = object->name ?: object->allocated_at;

	return name ? mw_hash_text(object->storage, name) : 0;
}

/* Only a record of the program's own is padded where it is declared. Any other type is padded where it is used. */
static uint64_t array_of(const struct pattern *pattern)
{
	const struct mw_type *type = pattern->type;

	if (type && type->kind == MW_TYPE_RECORD && !type->system && type->name &&
	    !pattern->thread_index_last && !pattern->needs_copies &&
	    pattern->shape != MW_SHAPE_SHORT_ROWS &&
	    pattern->shape != MW_SHAPE_INTERLEAVED_ELEMENTS)
		return mw_hash_text(0, type->name);
	return name_of(&pattern->a->object);
}

static uint64_t fields_of(const struct mw_fix *fix, const struct mw_type *type)
{
	uint64_t hash = mw_hash_text(0, type && type->name ? type->name : "");

	mw_vec_for_each(field, &fix->field_order)
		hash = field->starts_line ? mw_hash_text(hash, field->name) : hash;
	return fix->field_order.count ? hash : 0;
}

static uint64_t subject_of(const struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_finding_access *a = pattern->a, *b = pattern->b;

	switch (pattern->shape) {
	case MW_SHAPE_UNKNOWN:
		return 0;
	case MW_SHAPE_INDEPENDENT_FIELDS:
	case MW_SHAPE_READ_MOSTLY_BESIDE_HOT:
	case MW_SHAPE_LOCK_BESIDE_DATA:
	case MW_SHAPE_READERS_WRITE_LOCK:
		return fields_of(&finding->fix, pattern->type);
	case MW_SHAPE_THREAD_SLOTS:
	case MW_SHAPE_MISALIGNED_ARRAY:
	case MW_SHAPE_INTERLEAVED_ELEMENTS:
	case MW_SHAPE_SHORT_ROWS:
		return array_of(pattern);
	case MW_SHAPE_SEPARATE_ALLOCATIONS:
	case MW_SHAPE_SEPARATE_VARIABLES:
		return name_of(&a->object) + name_of(&b->object);
	case MW_SHAPE_QUEUE_INDICES:
		return a->location.site + b->location.site;
	default:
		/* True sharing is fixed in the code that writes. */
		return a->location.site;
	}
}

uint64_t change_of(const struct mw_finding *finding, const struct pattern *pattern)
{
	uint64_t subject = pattern->a ? subject_of(finding, pattern) : 0;

	if (finding->fix.patch)
		return mw_hash_text(0, finding->fix.patch);
	return subject ? mw_hash(pattern->shape, subject) : 0;
}

void changes_link(struct mw_findings *findings)
{
	mw_findings_rank(findings);
	mw_vec_for_each(finding, &findings->list)
		for (const struct mw_finding *lead = findings->list.items;
		     finding->fix.change && !finding->fix.same_as && lead < finding; lead++)
			if (lead->fix.change == finding->fix.change && lead->pid == finding->pid)
				finding->fix.same_as = lead->id;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * HotSpot sorts a class's fields by size, with the references together, and cannot align an object to
 * a cache line. It does keep the order of fields of one size. So a field is padded on both sides, with
 * fields of its own size.
 */
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "explain/advice/java.h"
#include "symbols/jvm/names.h"

#define PADS_A_LINE 8
/* The JVM moves the first small fields into gaps, which are shorter than a long. */
#define LARGEST_GAP 7
/* A reference may take this little, whatever it does in the run that was watched. */
#define NARROW_REFERENCE_SIZE 4

const struct mw_member *java_member_of(const struct mw_finding_access *access)
{
	struct mw_path path;

	if (!access || !access->datum.type || access->datum.type->language != MW_LANGUAGE_JAVA)
		return NULL;
	mw_type_locate(access->datum.type, access->datum.offset, access->size, &path);
	return path.parts->member;
}

enum java_data java_data_of(const struct mw_finding_access *access)
{
	static const char *const names[] = {
		[JAVA_HEADER] = MW_JAVA_HEADER,
		[JAVA_CLASS_WORD] = MW_JAVA_CLASS_WORD,
		[JAVA_MONITOR] = MW_JAVA_MONITOR,
		[JAVA_SUPER_CACHE] = MW_JAVA_SUPER_CACHE,
	};
	const struct mw_member *member = java_member_of(access);

	if (!member)
		return JAVA_UNKNOWN;
	if (!member->name)
		return strcmp(access->datum.type->tag, MW_JAVA_CARDS) ? JAVA_ELEMENT : JAVA_CARD;
	for (enum java_data data = 0; data < ARRAY_SIZE(names); data++)
		if (mw_text_equal(member->name, names[data]))
			return data;
	if (strchr(access->datum.type->tag, '['))
		return JAVA_LENGTH;
	return member->declaration ? JAVA_OWN_FIELD : JAVA_LIBRARY_FIELD;
}

bool java_same_object(const struct mw_finding_access *a, const struct mw_finding_access *b)
{
	return a->offset - a->object_offset == b->offset - b->object_offset;
}

static bool is_same_field(const struct java_padding *padding,
			  const struct mw_finding_access *access)
{
	return java_data_of(access) == JAVA_OWN_FIELD &&
	       mw_text_equal(padding->access->datum.type->name, access->datum.type->name) &&
	       padding->member->offset == java_member_of(access)->offset;
}

static uint64_t writers_of(const struct mw_finding *finding, const struct java_padding *padding)
{
	uint64_t writers = 0;

	mw_vec_for_each(access, &finding->accesses)
		if (access->write && is_same_field(padding, access))
			writers |= UINT64_C(1) << mw_hash(0, access->tid) % 64 |
				   UINT64_C(1) << mw_hash(1, access->tid) % 64;
	return writers;
}

static int by_place(const void *left, const void *right)
{
	const struct java_padding *a = left, *b = right;

	return strcmp(a->access->datum.type->name, b->access->datum.type->name) ?:
		       mw_compare(a->member->offset, b->member->offset);
}

/* Whether @b follows @a at once, and would stay behind it if fields were put between them. */
static bool follows(const struct java_padding *a, const struct java_padding *b)
{
	return mw_text_equal(a->access->datum.type->name, b->access->datum.type->name) &&
	       a->member->offset + a->member->size == b->member->offset &&
	       a->member->size == b->member->size && a->member->type->kind == b->member->type->kind;
}

struct java_paddings java_plan_padding(const struct mw_finding *finding)
{
	struct java_paddings plan = {};

	mw_vec_for_each(access, &finding->accesses) {
		struct java_padding padding = { access, java_member_of(access), 0, true, true };
		bool is_new = access->write && java_data_of(access) == JAVA_OWN_FIELD;

		mw_vec_for_each(known, &plan.list)
			is_new &= !is_same_field(known, access);
		if (!is_new)
			continue;
		padding.writers = writers_of(finding, &padding);
		*mw_vec_push(&plan.list) = padding;
	}
	mw_vec_sort(&plan.list, by_place);
	mw_vec_for_each(padding, &plan.list) {
		if (padding == plan.list.items || !follows(padding - 1, padding))
			continue;
		padding->before = false;
		padding[-1].after = padding[-1].writers != padding->writers;
	}
	return plan;
}

unsigned int java_nr_pads(const struct mw_type *type, unsigned int line_size)
{
	uint64_t size = type->kind == MW_TYPE_POINTER ? NARROW_REFERENCE_SIZE :
							min(type->size, sizeof(uint64_t));

	return (line_size - size + LARGEST_GAP) / size;
}

static char *declare(const char *modifiers, const char *type, unsigned int count,
		     unsigned int *next)
{
	char *text = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	fprintf(out, "%s%s", modifiers, type);
	for (unsigned int i = 0; i < count; i++)
		fprintf(out, "%s pad%u", !i ? "" : i % PADS_A_LINE ? "," : ",\n       ", (*next)++);
	fputc(';', out);
	fclose(out);
	return mw_must(text);
}

/* Serialisation and its version number take no notice of fields with these modifiers. */
char *java_declare_pads(const struct mw_type *type, bool is_static, unsigned int line_size,
			unsigned int *next)
{
	return declare(is_static ? "private static " : "private transient ",
		       type->kind == MW_TYPE_POINTER ? "Object" : type->name,
		       java_nr_pads(type, line_size), next);
}

char *java_declare_tail(unsigned int line_size, unsigned int *next)
{
	return declare("transient ", "long", line_size / sizeof(uint64_t) - 1, next);
}

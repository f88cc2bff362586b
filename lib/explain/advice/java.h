/* SPDX-License-Identifier: GPL-2.0-only */
/* What Java's advice and its patcher have in common: what an access is to, and where padding goes. */
#ifndef MW_EXPLAIN_ADVICE_JAVA_H
#define MW_EXPLAIN_ADVICE_JAVA_H

#include "explain/sharing/shape.h"

enum java_data {
	JAVA_UNKNOWN,
	JAVA_OWN_FIELD,
	JAVA_LIBRARY_FIELD,
	JAVA_ELEMENT,
	JAVA_LENGTH,
	JAVA_HEADER,
	JAVA_CLASS_WORD,
	JAVA_MONITOR,
	JAVA_CARD,
	JAVA_SUPER_CACHE,
};

/* NULL unless the access is to a known part of a Java object. */
const struct mw_member *java_member_of(const struct mw_finding_access *access);
enum java_data java_data_of(const struct mw_finding_access *access);
bool java_same_object(const struct mw_finding_access *a, const struct mw_finding_access *b);

/**
 * struct java_padding - around one field that is written
 * @writers: a hash of the set of threads that write it
 */
struct java_padding {
	const struct mw_finding_access *access;
	const struct mw_member *member;
	uint64_t writers;
	bool before;
	bool after;
};

struct java_paddings {
	MW_DECLARE_VEC(struct java_padding) list;
};

/* For the program's own fields, in the order of their offsets. Free the list. */
struct java_paddings java_plan_padding(const struct mw_finding *finding);
/* How many fields like one of @type keep others off its line. */
unsigned int java_nr_pads(const struct mw_type *type, unsigned int line_size);
/* Their declaration, to be freed. They are numbered from @next, which it advances. */
char *java_declare_pads(const struct mw_type *type, bool is_static, unsigned int line_size,
			unsigned int *next);
/* The same for the end of a class, to keep the next object away. */
char *java_declare_tail(unsigned int line_size, unsigned int *next);

#endif

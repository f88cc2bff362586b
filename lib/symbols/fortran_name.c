// SPDX-License-Identifier: GPL-2.0-only
/* Data as Fortran writes it. The innermost of nested arrays is the first subscript, and ':' an unknown one. */
#include <inttypes.h>

#include "symbols/fortran_name.h"

/* Prints those of the arrays from @first to before @end, and then @nr_unknown more. */
static void print_subscripts(FILE *out, const struct mw_part *first, const struct mw_part *end,
			     bool vague, unsigned int nr_unknown)
{
	char before = '(';

	for (const struct mw_part *part = end; part-- > first; before = ',') {
		const struct mw_type *array = part->type;

		if (vague || part->offset >= array->size)
			fprintf(out, "%c:", before);
		else
			fprintf(out, "%c%" PRId64, before,
				(int64_t)(array->lower_bound +
					  part->offset / array->element->size));
	}
	for (; nr_unknown--; before = ',')
		fprintf(out, "%c:", before);
	if (before == ',')
		fputc(')', out);
}

void mw_print_fortran_name(FILE *out, const struct mw_datum *datum, const struct mw_path *path)
{
	const struct mw_part *part = path->parts, *last = mw_path_end(path);
	/* Old programs declare a dummy argument shorter than it is, and index beyond that. */
	bool overrun = datum->in_array && !datum->open_rank;

	if (!datum->holder) {
		while (part < last && (!part->member || part->type->system))
			part++;
		if (part < last)
			fputs(part->type->tag ?: "", out);
	} else if (*datum->holder != '/') {
		/* The variables of a COMMON block, whose name is in slashes, stand by themselves. */
		fputs(datum->holder, out);
	}
	for (;; part++) {
		const struct mw_part *first = part;
		bool root = first == path->parts;

		while (part < last && part->type->kind == MW_TYPE_ARRAY)
			part++;
		if (ftell(out))
			print_subscripts(out, first, part, datum->vague || (root && overrun),
					 root && datum->holder ? datum->open_rank : 0);
		if (part == last)
			return;
		if (!part->type->system && part->member->name)
			fprintf(out, "%s%s", ftell(out) ? "%" : "", part->member->name);
	}
}

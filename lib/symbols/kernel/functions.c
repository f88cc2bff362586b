// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "symbols/kernel/functions.h"

/* The list gives no sizes, so the last function before a gap must not be taken to fill it. */
#define MAX_FUNCTION_SIZE 65536

/* A line is such as "ffffffffc0401000 t ext4_sync_file\t[ext4]". */
static void add_line(struct mw_spans *spans, char *line)
{
	char *rest, *name;
	uint64_t start = strtoull(line, &rest, 16);
	size_t length;

	if (!start || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
		return;
	rest += 3;
	rest[strcspn(rest, "]\n")] = '\0';
	length = strcspn(rest, "\t");
	name = mw_format("%.*s%c%s", (int)length, rest, '\0',
			 rest[length] ? rest + length + 2 : "");
	/* Of aliases, the last in the list is the one that has a type and that its callers know. */
	mw_spans_add(spans, &(struct mw_span){ start, start + 1, .rank = spans->list.count,
					       .name = name });
}

void mw_kernel_functions_init(struct mw_kernel_functions *functions)
{
	struct mw_spans *spans = &functions->spans;
	FILE *list = fopen("/proc/kallsyms", "re");
	uint64_t next = UINT64_MAX;
	char line[1024];

	while (list && fgets(line, sizeof(line), list))
		add_line(spans, line);
	if (list)
		fclose(list);
	mw_spans_sort(spans);
	for (size_t i = spans->list.count; i--;) {
		struct mw_span *span = &spans->list.items[i];

		if (i + 1 < spans->list.count && span[1].start > span->start)
			next = span[1].start;
		span->end = span->start + min(next - span->start, MAX_FUNCTION_SIZE);
		span->reach = span->end;
	}
}

void mw_kernel_functions_uninit(struct mw_kernel_functions *functions)
{
	mw_vec_for_each(span, &functions->spans.list)
		free((char *)span->name);
	mw_vec_free(&functions->spans.list);
}

const char *mw_kernel_module_of(const struct mw_span *function)
{
	const char *module = function->name + strlen(function->name) + 1;

	return *module ? module : NULL;
}

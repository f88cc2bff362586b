// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "explain/advice/advice.h"

void mw_advice_add(struct mw_finding *finding, const char *format, ...)
{
	char *earlier = finding->advice, *text;
	va_list args;

	va_start(args, format);
	text = mw_text_defuse(mw_vformat(format, args));
	va_end(args);
	finding->advice = mw_format("%s%s", earlier ?: "", text);
	free(earlier);
	free(text);
}

char *mw_format_bytes(__uint128_t bytes)
{
	char *text = mw_strdup("");

	while (bytes) {
		unsigned int first = mw_first_byte(bytes), last = first;
		const char *comma = *text ? ", " : "";
		char *longer;

		while (last + 1 < MW_MAX_LINE_SIZE && bytes >> (last + 1) & 1)
			last++;
		if (first == last)
			longer = mw_format("%s%s%u", text, comma, first);
		else
			longer = mw_format("%s%s%u-%u", text, comma, first, last);
		free(text);
		text = longer;
		bytes &= ~mw_byte_mask(0, last + 1);
	}
	return text;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/symboliser.h"

/* DWARF takes every ELF file, so a runtime that knows its own files better goes above it. */
static const struct mw_symboliser *const symbolisers[] = {
	&mw_go_symboliser,
	&mw_dwarf_symboliser,
};

struct mw_symbols *mw_symbols_open(int fd, const char *path, int root)
{
	for (size_t i = 0; i < ARRAY_SIZE(symbolisers); i++) {
		struct mw_symbols *symbols = symbolisers[i]->open(fd, path, root);

		if (symbols) {
			symbols->symboliser = symbolisers[i];
			return symbols;
		}
	}
	return NULL;
}

void mw_symbols_close(struct mw_symbols *symbols)
{
	if (symbols)
		symbols->symboliser->close(symbols);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/dwarf/symbol_table.h"
#include "symbols/short_name.h"

#define RANK_EXPORTED 1U

/* Of aliases, the one that programs call has the fewest underscores and is exported. */
static unsigned int alias_rank(const GElf_Sym *symbol, const char *name)
{
	unsigned int plainness = (name[0] != '_') + (name[0] != '_' || name[1] != '_');

	return plainness << 1 | (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ? RANK_EXPORTED : 0);
}

static void add_symbol(struct mw_symtab *symtab, const GElf_Sym *symbol, const char *name)
{
	struct mw_span span = {
		.start = symbol->st_value,
		.end = symbol->st_value + symbol->st_size,
		.rank = alias_rank(symbol, name),
		.indirect = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC,
		.name = name,
	};
	unsigned int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		mw_spans_add(&symtab->functions, &span);
	else if (type == STT_OBJECT)
		mw_spans_add(&symtab->variables, &span);
}

static bool add_table(struct mw_symtab *symtab, Elf *elf, unsigned int type)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name && *name)
				add_symbol(symtab, &symbol, name);
		}
		return data;
	}
	return false;
}

static void load_tables(struct mw_symtab *symtab)
{
	if (symtab->loaded)
		return;
	symtab->loaded = true;

	if (!add_table(symtab, symtab->debug->file->main.elf, SHT_SYMTAB) &&
	    !add_table(symtab, mw_debug_file(symtab->debug)->elf, SHT_SYMTAB)) {
		mw_mini_debug_open(&symtab->mini, symtab->debug->file->main.elf);
		add_table(symtab, symtab->mini.elf, SHT_SYMTAB);
	}
	add_table(symtab, symtab->debug->file->main.elf, SHT_DYNSYM);
	mw_spans_sort(&symtab->functions);
	mw_spans_sort(&symtab->variables);
}

void mw_symtab_uninit(struct mw_symtab *symtab)
{
	mw_vec_free(&symtab->functions.list);
	mw_vec_free(&symtab->variables.list);
	mw_mini_debug_close(&symtab->mini);
}

const struct mw_spans *mw_symtab_functions(struct mw_symtab *symtab)
{
	load_tables(symtab);
	return &symtab->functions;
}

bool mw_symtab_frame(struct mw_symtab *symtab, uint64_t address, struct mw_source_frame *frame)
{
	const struct mw_span *span = mw_spans_find(mw_symtab_functions(symtab), address);

	if (!span)
		return false;
	frame->function =
		mw_file_keep(symtab->debug->file, mw_readable_name(span->name, &frame->language));
	return frame->function;
}

const struct mw_spans *mw_symtab_variables(struct mw_symtab *symtab)
{
	load_tables(symtab);
	return &symtab->variables;
}

bool mw_symtab_variable(struct mw_symtab *symtab, uint64_t address, struct mw_variable *variable)
{
	const struct mw_span *span = mw_spans_find(mw_symtab_variables(symtab), address);
	enum mw_language language;
	const char *name, *dot;

	if (!span)
		return false;
	name = mw_file_keep(symtab->debug->file, mw_readable_name(span->name, &language));

	/* clang calls a static inside a C function "function.variable". */
	dot = strchr(name, '.');
	if (dot && dot != name && dot[1] && language == MW_LANGUAGE_UNKNOWN &&
	    !(span->rank & RANK_EXPORTED))
		name = dot + 1;

	variable->name = mw_file_keep(symtab->debug->file, mw_short_name(name, language));
	variable->size = span->end - span->start;
	variable->offset = address - span->start;
	return true;
}

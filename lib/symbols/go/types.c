// SPDX-License-Identifier: GPL-2.0-only
/* Go's names for types, fields and local variables. Its DWARF describes their layout as C's would. */
#include <dwarf.h>

#include "base/text.h"
#include "symbols/dwarf/die.h"
#include "symbols/go/names.h"
#include "symbols/go/parts.h"

#define MAX_ALIGN 8
#define UNNAMED_STRUCT "struct {"
/* A longer type without a name is not spelt out. */
#define MAX_UNNAMED_LENGTH 48

/* In the name of a struct, such a field is one word. */
static bool is_embedded_field(const char *field)
{
	const char *end = field + strcspn(field, " ;");

	return *end != ' ' || end[1] == '}';
}

/*
 * A name that shows which package the type is from, or NULL for one of the language's or the
 * library's. A struct without a name shows its package only in its unexported fields.
 */
static const char *home_of(const char *name)
{
	if (mw_text_starts_with(name, UNNAMED_STRUCT " ")) {
		name += strlen(UNNAMED_STRUCT " ");
		/* The compiler's own structs, such as closures, start with the field F. */
		if (mw_text_starts_with(name, "F uintptr"))
			return NULL;
		while (!mw_go_package_length(name) || is_embedded_field(name)) {
			name = strstr(name, "; ");
			if (!name)
				return "";
			name += strlen("; ");
		}
	}
	if (!mw_go_package_length(name) || mw_text_starts_with(name, "noalg.") ||
	    mw_text_starts_with(name, "map.") || mw_go_is_standard(name))
		return NULL;
	return name;
}

static char *declare(Dwarf_Die *field, const char *home)
{
	char *type_name = NULL, *declaration;
	bool is_embedded = false;
	Dwarf_Attribute flag;
	Dwarf_Die type;

	if (mw_die_type(field, &type) && dwarf_diename(&type))
		type_name = mw_go_spell(dwarf_diename(&type), home);
	dwarf_formflag(dwarf_attr(field, DW_AT_go_embedded_field, &flag), &is_embedded);
	if (!type_name || is_embedded)
		return type_name;
	declaration = mw_format("%s %s", dwarf_diename(field), type_name);
	free(type_name);
	return declaration;
}

/* The declaration of a generic type has parameters where its instances have arguments. */
static void revise_fields(struct mw_go *go, Dwarf_Die *die, struct mw_type *record,
			  const char *home)
{
	bool is_generic = record->tag && strchr(record->name, '[');
	Dwarf_Die field;
	int err = dwarf_child(die, &field);

	mw_vec_for_each(member, &record->members) {
		bool matches =
			!err && member->name && mw_text_equal(member->name, dwarf_diename(&field));

		member->declaration = NULL;
		if (home && matches && !is_generic)
			member->declaration = mw_file_keep(&go->dwarf.file, declare(&field, home));
		member->declared = record->declared;
		err = err ?: dwarf_siblingof(&field, &field);
	}
}

static char *bare_name(const char *name)
{
	size_t length = mw_go_package_length(name);
	const char *number;

	name += length + 1;
	if (!length)
		return NULL;
	/* A type that is declared inside a function has a number after a middle dot. */
	length = strcspn(name, "[");
	number = memmem(name, length, "·", strlen("·"));
	return mw_must(strndup(name, number ? (size_t)(number - name) : length));
}

void mw_go_revise_type(struct mw_dwarf *dwarf, Dwarf_Die *die, struct mw_type *type)
{
	const char *name = dwarf_diename(die), *home, *bare;
	struct mw_go *go = mw_go_of(dwarf);

	type->align = min(type->align, MAX_ALIGN);
	type->open_ended = false;
	/* Generic code calls the types that depend on its parameters ".param0" and so on. */
	if (!name || *name == '.') {
		const struct mw_type *target = mw_type_of(&dwarf->types, die);

		type->name = target->name;
		type->tag = target->tag;
		return;
	}
	home = home_of(name);
	bare = mw_file_keep(&dwarf->file, bare_name(name));
	type->name = mw_file_keep(&dwarf->file, mw_go_shorten(name, NULL));
	if (mw_text_starts_with(name, UNNAMED_STRUCT) && strlen(type->name) > MAX_UNNAMED_LENGTH)
		type->name = UNNAMED_STRUCT "...}";
	/* The program's own struct may have "lock" in its name for the lock that is one of its fields. */
	type->lock = type->kind != MW_TYPE_POINTER && mw_name_means_lock(bare) &&
		     (!home || type->members.count <= 1);
	if (type->kind != MW_TYPE_RECORD)
		return;
	type->tag = bare;
	if (dwarf_tag(die) != DW_TAG_structure_type)
		return;
	if (mw_die_number(die, DW_AT_go_kind) != MW_GO_KIND_STRUCT)
		home = NULL;
	type->system = !home;
	type->declared = home ? mw_go_package_of(go, home) : (struct mw_declared){};
	revise_fields(go, die, type, home);
}

void mw_go_name_local(struct mw_dwarf *dwarf, Dwarf_Die *die, int depth, struct mw_local *local)
{
	const char *name = dwarf_diename(die);
	Dwarf_Die *function = die - 1;
	struct mw_source_frame frame;
	Dwarf_Addr entry;

	while (function > die - depth && dwarf_tag(function) != DW_TAG_inlined_subroutine)
		function--;
	/* Results without a name start with a tilde, and the compiler's variables with a dot. */
	local->name = NULL;
	if (!name || strchr("~._", *name) || !dwarf_diename(function) ||
	    !home_of(dwarf_diename(function)))
		return;
	local->name = name;
	local->declared = (struct mw_declared){};
	/* Only a function's own line shows the file. A captured variable has a line in its closure. */
	if (function == die - depth && !dwarf_lowpc(function, &entry) &&
	    mw_go_frames(mw_go_of(dwarf), entry, &frame, 1) && frame.file && !frame.system &&
	    mw_die_number(die, DW_AT_decl_line) - 1 < INT32_MAX)
		local->declared =
			(struct mw_declared){ frame.file, mw_die_number(die, DW_AT_decl_line) };
}

const char *mw_go_variable_name(struct mw_go *go, const char *symbol)
{
	return mw_file_keep(&go->dwarf.file, mw_go_shorten(symbol, "main."));
}

void mw_go_name_global(struct mw_dwarf *dwarf, struct mw_datum *variable)
{
	if (home_of(variable->holder))
		variable->declared = mw_go_package_of(mw_go_of(dwarf), variable->holder);
	variable->holder = mw_go_variable_name(mw_go_of(dwarf), variable->holder);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <string.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/die.h"

/* References in a damaged file can form cycles. */
#define MAX_REFERENCES 16
#define MAX_SCOPES 32

/* From DWARF 6, so missing in older headers. */
#define LANG_CXX17 0x2a
#define LANG_CXX20 0x2b
#define LANG_C17 0x2c
#define LANG_CXX23 0x3a
#define LANG_C23 0x3e
#define LANG_ASSEMBLY 0x31

struct parent_search {
	const void *child;
	Dwarf_Die parent;
	bool found;
};

struct owner_search {
	const char *file;
	Dwarf_Word line;
	Dwarf_Word owner_line;
	Dwarf_Die owner;
};

void mw_die_walk(Dwarf_Die *root, enum mw_walk_step (*visit)(Dwarf_Die *die, int depth, void *arg),
		 void *arg)
{
	Dwarf_Die path[MW_MAX_DIE_DEPTH];
	enum mw_walk_step step = MW_WALK_ENTER;
	int depth = 0;

	path[0] = *root;
	while (step != MW_WALK_STOP) {
		const void *previous = path[depth].addr;

		if (step == MW_WALK_ENTER && depth + 1 < MW_MAX_DIE_DEPTH &&
		    !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
		} else {
			while (depth && dwarf_siblingof(&path[depth], &path[depth]))
				depth--;
		}

		/* A forged sibling link could lead through the same entries again and again. */
		if (!depth || path[depth].addr <= previous)
			return;
		step = visit(&path[depth], depth, arg);
	}
}

Dwarf_Word mw_die_number(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) ? 0 : number;
}

static const char *die_string(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

/* Go writes a location as a block, which libdw refuses since DWARF 4. A short one has the same bytes. */
Dwarf_Attribute *mw_die_location(Dwarf_Die *die, unsigned int attribute, Dwarf_Attribute *value)
{
	Dwarf_Block block;

	if (!dwarf_attr(die, attribute, value))
		return NULL;
	if (value->form == DW_FORM_block1 && !dwarf_formblock(value, &block) && block.length < 0x80)
		value->form = DW_FORM_exprloc;
	return value;
}

bool mw_die_static_address(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Attribute location, indexed;
	size_t count;
	Dwarf_Op *op;

	if (dwarf_getlocation(mw_die_location(die, DW_AT_location, &location), &op, &count) ||
	    count != 1)
		return false;
	*address = op->number;
	if (op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index)
		return !dwarf_getlocation_attr(&location, op, &indexed) &&
		       !dwarf_formaddr(&indexed, address);
	return op->atom == DW_OP_addr;
}

const char *mw_die_file(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute value;
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &index) ||
	    !dwarf_cu_die(value.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;

	/* File 0 meant "none" before DWARF 5. */
	return index || version >= 5 ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
}

const char *mw_die_directory(Dwarf_Die *die)
{
	const char *const *directories;
	Dwarf_Attribute value;
	Dwarf_Files *files;
	Dwarf_Die unit;
	size_t count;

	if (!dwarf_attr_integrate(die, DW_AT_decl_file, &value) ||
	    !dwarf_cu_die(value.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	if (dwarf_hasattr_integrate(&unit, DW_AT_comp_dir))
		return die_string(&unit, DW_AT_comp_dir);
	/* A type unit has the directory only in its line table. */
	if (dwarf_getsrcfiles(&unit, &files, NULL) || dwarf_getsrcdirs(files, &directories, &count))
		return NULL;
	return count ? directories[0] : NULL;
}

/* Only the declaration sits inside its namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die *die)
{
	Dwarf_Die current = *die, next;
	Dwarf_Attribute link;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (!dwarf_attr(&current, DW_AT_abstract_origin, &link) &&
		    !dwarf_attr(&current, DW_AT_specification, &link))
			break;
		if (!dwarf_formref_die(&link, &next))
			break;
		current = next;
	}
	return current;
}

static enum mw_language unit_language(Dwarf_Die *die)
{
	Dwarf_Die unit;
	Dwarf_Word language =
		dwarf_diecu(die, &unit, NULL, NULL) ? mw_die_number(&unit, DW_AT_language) : 0;

	switch (language) {
	case DW_LANG_C:
	case DW_LANG_C89:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANG_C17:
	case LANG_C23:
		return MW_LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case LANG_CXX17:
	case LANG_CXX20:
	case LANG_CXX23:
		return MW_LANGUAGE_CXX;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
		return MW_LANGUAGE_FORTRAN;
	/* Assembly works on data that another language has declared. */
	case DW_LANG_Mips_Assembler:
	case LANG_ASSEMBLY:
		return MW_LANGUAGE_UNKNOWN;
	default:
		return language < MW_LANGUAGE_JIT ? language : MW_LANGUAGE_UNKNOWN;
	}
}

/* Link-time optimisation mixes languages in one unit, and dwz's partial units name none. */
enum mw_language mw_die_language(Dwarf_Die *die)
{
	Dwarf_Die declaration = declaration_of(die);
	enum mw_language language = unit_language(&declaration);

	return language != MW_LANGUAGE_UNKNOWN ? language : unit_language(die);
}

static bool is_named_scope(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_enumeration_type ||
	       tag == DW_TAG_subprogram;
}

static enum mw_walk_step visit_for_parent(Dwarf_Die *die, int depth, void *arg)
{
	struct parent_search *search = arg;
	Dwarf_Die next;

	if (die->addr < search->child) {
		bool passed = !dwarf_siblingof(die, &next) && next.addr <= search->child;

		return passed ? MW_WALK_SKIP : MW_WALK_ENTER;
	}
	for (int up = 1; die->addr == search->child && up < depth && !search->found; up++) {
		search->parent = die[-up];
		search->found = is_named_scope(&search->parent);
	}
	return MW_WALK_STOP;
}

bool mw_die_parent_scope(Dwarf_Die *die, Dwarf_Die *parent)
{
	Dwarf_Die declaration = declaration_of(die), unit;
	struct parent_search search = { .child = declaration.addr };

	if (dwarf_diecu(&declaration, &unit, NULL, NULL))
		mw_die_walk(&unit, visit_for_parent, &search);
	*parent = search.parent;
	return search.found;
}

bool mw_die_is_in_namespace(Dwarf_Die *die, const char *name)
{
	Dwarf_Die unit, outer, next;

	if (!dwarf_diecu(die, &unit, NULL, NULL) || dwarf_child(&unit, &outer))
		return false;
	while (!dwarf_siblingof(&outer, &next) && next.addr > outer.addr && next.addr <= die->addr)
		outer = next;
	return dwarf_tag(&outer) == DW_TAG_namespace && mw_text_equal(dwarf_diename(&outer), name);
}

static const char *linkage_name(Dwarf_Die *die)
{
	return die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);
}

static const char *any_name(Dwarf_Die *die)
{
	return die_string(die, DW_AT_name) ?: linkage_name(die);
}

static bool is_clang_outlined(const char *name)
{
	return name && mw_text_starts_with(name, ".omp");
}

static enum mw_walk_step visit_for_owner(Dwarf_Die *die, int depth, void *arg)
{
	struct owner_search *search = arg;
	const char *name, *file;
	Dwarf_Word line;

	if (dwarf_tag(die) != DW_TAG_subprogram)
		return dwarf_tag(die) == DW_TAG_namespace ? MW_WALK_ENTER : MW_WALK_SKIP;

	line = mw_die_number(die, DW_AT_decl_line);
	if (line <= search->owner_line || line > search->line ||
	    dwarf_hasattr(die, DW_AT_declaration))
		return MW_WALK_SKIP;

	/* A lambda has usually ended before the region begins. */
	name = any_name(die);
	if (!name || is_clang_outlined(name) || mw_text_starts_with(name, "operator()"))
		return MW_WALK_SKIP;

	file = mw_die_file(die, DW_AT_decl_file);
	if (file && !strcmp(file, search->file)) {
		search->owner = *die;
		search->owner_line = line;
	}
	return MW_WALK_SKIP;
}

/*
 * Older clang records nowhere which function an OpenMP region was cut from, so take the last one
 * that starts above it in the same file.
 */
static Dwarf_Die outlined_owner(Dwarf_Die *die)
{
	struct owner_search search = {
		.file = mw_die_file(die, DW_AT_decl_file),
		.line = mw_die_number(die, DW_AT_decl_line),
		.owner = *die,
	};
	Dwarf_Die unit;

	if (search.file && dwarf_diecu(die, &unit, NULL, NULL))
		mw_die_walk(&unit, visit_for_owner, &search);
	return search.owner;
}

/* @qualified tells whether the result already includes the scopes around the function. */
static char *function_name(Dwarf_Die *die, bool *qualified)
{
	const char *linkage = linkage_name(die), *name = any_name(die);
	char *readable = linkage ? mw_demangle(linkage, NULL) : NULL;

	*qualified = true;
	if (readable || !name)
		return readable;

	/* gcc names an OpenMP region after its function's symbol. */
	readable = mw_readable_name(name, NULL);
	*qualified = readable && strcmp(readable, name) != 0;
	return readable;
}

/* @inner is the name so far, of what lies inside @scope. */
static char *scope_name(Dwarf_Die *scope, const char *inner, bool *qualified)
{
	const char *name = die_string(scope, DW_AT_name);

	if (dwarf_tag(scope) == DW_TAG_subprogram)
		return function_name(scope, qualified);
	if (name && !mw_text_starts_with(name, "<lambda"))
		return strdup(name);
	if (dwarf_tag(scope) == DW_TAG_namespace)
		return strdup("(anonymous namespace)");
	return strdup(name || mw_text_starts_with(inner, "operator()") ? "{lambda}" :
									 "{unnamed type}");
}

/* An OpenMP region goes by the name of the procedure or program that it was cut from. */
static char *fortran_function_name(Dwarf_Die *die)
{
	Dwarf_Die scope = *die, outer;
	const char *name;

	for (int i = 0; i < MAX_SCOPES && dwarf_hasattr(&scope, DW_AT_artificial) &&
			mw_die_parent_scope(&scope, &outer);
	     i++)
		scope = outer;
	name = any_name(&scope);
	return name ? mw_readable_name(name, NULL) : NULL;
}

static char *qualified_function_name(Dwarf_Die *die)
{
	Dwarf_Die scope = is_clang_outlined(any_name(die)) ? outlined_owner(die) : *die;
	bool qualified;
	char *name = function_name(&scope, &qualified);

	if (mw_die_language(die) == MW_LANGUAGE_C)
		return name;

	/* gcc gives no linkage name to what is local to a file. */
	for (int i = 0; name && !qualified && i < MAX_SCOPES; i++) {
		char *outer, *joined;

		if (!mw_die_parent_scope(&scope, &scope))
			break;
		outer = scope_name(&scope, name, &qualified);
		if (!outer)
			continue;
		joined = mw_format("%s::%s", outer, name);
		free(name);
		name = joined;
		free(outer);
	}
	return name;
}

char *mw_die_function_name(Dwarf_Die *die)
{
	return mw_die_language(die) == MW_LANGUAGE_FORTRAN ? fortran_function_name(die) :
							     qualified_function_name(die);
}

Dwarf_Die *mw_die_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute link;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &link), type))
		return NULL;
	/* With -fdebug-types-section, the entry only stands in for the type. */
	return dwarf_attr(type, DW_AT_signature, &link) ? dwarf_formref_die(&link, type) : type;
}

unsigned int mw_die_dimensions(Dwarf_Die *array, uint64_t counts[MW_MAX_TYPE_DEPTH])
{
	unsigned int nr_counts = 0;
	Dwarf_Attribute value;
	Dwarf_Word bound;
	Dwarf_Die range;

	counts[0] = 0;
	for (int err = dwarf_child(array, &range); !err && nr_counts < MW_MAX_TYPE_DEPTH;
	     err = dwarf_siblingof(&range, &range)) {
		if (!dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &value), &bound))
			counts[nr_counts++] = bound + 1;
		else
			counts[nr_counts++] = mw_die_number(&range, DW_AT_count);
	}
	return nr_counts ?: 1;
}

/* 0 for void. */
static int bare_tag(Dwarf_Die *die, Dwarf_Die *type)
{
	return mw_die_type(die, type) && !dwarf_peel_type(type, type) ? dwarf_tag(type) : 0;
}

bool mw_die_is_wrapper(Dwarf_Die *function)
{
	Dwarf_Die pointer, type, parameter;

	if (bare_tag(function, &pointer) != DW_TAG_pointer_type ||
	    (bare_tag(&pointer, &type) && dwarf_bytesize(&type) != 1))
		return false;
	for (int err = dwarf_child(function, &parameter); !err;
	     err = dwarf_siblingof(&parameter, &parameter))
		if (dwarf_tag(&parameter) == DW_TAG_formal_parameter &&
		    bare_tag(&parameter, &type) == DW_TAG_base_type)
			return true;
	return false;
}

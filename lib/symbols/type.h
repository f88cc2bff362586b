/* SPDX-License-Identifier: GPL-2.0-only */
/* A program's types. They live until their file is closed, and their text is untrusted. */
#ifndef MW_SYMBOLS_TYPE_H
#define MW_SYMBOLS_TYPE_H

#include "base/vec.h"

/* Types nested deeper are cut short. */
#define MW_MAX_TYPE_DEPTH 24
/* The most dimensions that Fortran allows an array. */
#define MW_MAX_RANK 15
#define MW_MAX_TYPE_ALIGN 4096
/* No address space is larger, and sums of such sizes cannot overflow. */
#define MW_MAX_TYPE_SIZE (UINT64_C(1) << 48)

/* DWARF's DW_LANG_* number, so that a language needs no name here. A language's versions are one. */
enum mw_language {
	MW_LANGUAGE_UNKNOWN,
	MW_LANGUAGE_C = 0x02,
	MW_LANGUAGE_CXX = 0x04,
	MW_LANGUAGE_FORTRAN = 0x08,
	MW_LANGUAGE_JAVA = 0x0b,
	MW_LANGUAGE_GO = 0x16,
	MW_LANGUAGE_RUST = 0x1c,
	/* Whatever a JIT has compiled. This is also the highest number. */
	MW_LANGUAGE_JIT = 0xffff,
};

enum mw_type_kind {
	MW_TYPE_SCALAR,
	MW_TYPE_POINTER,
	MW_TYPE_ARRAY,
	/* A struct, class, union or Rust enum. */
	MW_TYPE_RECORD,
};

/**
 * struct mw_declared - where the program's source declares something; all zeroes if unknown
 * @file: absolute where the debug info allows
 * @line: from 1; it is that of the name, in a declaration of several lines
 * @column: in bytes from 1, or 0 if unknown
 */
struct mw_declared {
	const char *file;
	unsigned int line;
	unsigned int column;
};

/**
 * struct mw_member - a part of a record
 * @name: NULL for a base class, a vtable pointer or an unnamed member
 * @declaration: as in the source, less the semicolon or comma; NULL if it cannot be spelt
 * @size: for a bit-field, of the bytes that it reaches into; 0 for a flexible array
 * @declared_align: if the source asks for more than the type has, else 0
 */
struct mw_member {
	const char *name;
	const char *declaration;
	const struct mw_type *type;
	uint64_t offset;
	uint64_t size;
	uint64_t declared_align;
	bool bit_field;
	struct mw_declared declared;
};

/**
 * struct mw_type - a type without const, volatile and the like
 * @name: as a declaration spells it, such as "struct queue"; NULL if it has none
 * @tag: a record's bare name; NULL for one that is unnamed or that the compiler made
 * @size: 0 if unknown
 * @element: of an array; for a Rust vector, of the memory behind its untyped pointer
 * @lower_bound: of a Fortran array; one of several dimensions is nested arrays, the last outermost
 * @open_rank: in the symbol reader, how many dimensions with bounds set at run time it stands for
 * @system: it belongs to a library or the language, so the program cannot rearrange it
 * @lock: its name suggests a lock
 * @open_ended: a flexible array, or a record that ends in one
 * @declared: of a record that is not @system
 * @owner: inside the symbol reader, the file that it was read from
 */
struct mw_type {
	enum mw_type_kind kind;
	const char *name;
	const char *tag;
	uint64_t size;
	uint64_t align;
	const struct mw_type *element;
	int64_t lower_bound;
	unsigned int open_rank;
	MW_DECLARE_VEC(struct mw_member) members;
	enum mw_language language;
	bool is_union;
	bool system;
	bool lock;
	bool open_ended;
	struct mw_declared declared;
	const struct mw_symbols *owner;
};

/**
 * struct mw_part - one of the nested things that hold a byte
 * @offset: of the byte in it
 * @member: in a record, the one that the next part is; NULL in padding
 */
struct mw_part {
	const struct mw_type *type;
	uint64_t offset;
	const struct mw_member *member;
};

/* Outermost first, and never empty. */
struct mw_path {
	struct mw_part parts[MW_MAX_TYPE_DEPTH];
	unsigned int count;
};

/**
 * struct mw_datum - where a byte lies, in the program's terms
 * @type: of the outermost object known to hold it; NULL if there is none
 * @offset: of the byte in that object
 * @holder: the variable that is the object, or else the variable or field that points to it; or NULL
 * @is_variable: @holder is the object itself, not a pointer to it
 * @in_array: the object is one of several behind that pointer
 * @index: which of them, if @index_known
 * @vague: array indexes are unknown, so @offset assumes the first element of each array
 * @ambiguous: only @type is known, since the code may use one of several fields
 * @is_block: the code shows that the object is a heap block by itself
 * @allocated_at: the only place in the code that allocates such blocks, as "queue.go:31"; or NULL
 * @open_rank: in Fortran, how many subscripts of @holder, after those of @type, have unknown bounds
 * @is_dummy: @holder starts with a Fortran dummy argument, which may be a part of a larger array
 * @shared_ptr: the tag of the shared_ptr or weak_ptr that @holder is, or NULL
 * @declared: of the variable or field that @holder ends in
 */
struct mw_datum {
	const struct mw_type *type;
	uint64_t offset;
	const char *holder;
	bool is_variable;
	bool in_array;
	bool index_known;
	uint64_t index;
	bool vague;
	bool ambiguous;
	bool is_block;
	const char *allocated_at;
	unsigned int open_rank;
	bool is_dummy;
	const char *shared_ptr;
	struct mw_declared declared;
};

/* Where members overlap, takes the one that best fits an access of @size bytes. */
void mw_type_locate(const struct mw_type *type, uint64_t offset, uint64_t size,
		    struct mw_path *path);

static inline const struct mw_part *mw_path_end(const struct mw_path *path)
{
	return &path->parts[path->count - 1];
}

/* The outermost record that the program itself defines, or NULL. */
const struct mw_part *mw_path_own_record(const struct mw_path *path);

/* Whether the name of a type or function, which may be NULL, speaks of a lock. */
bool mw_name_means_lock(const char *name);

/* Only the last member of a struct can run on; an empty array elsewhere merely marks a place. */
static inline bool mw_member_runs_on(const struct mw_type *record, const struct mw_member *member)
{
	return member->type->open_ended &&
	       member == record->members.items + record->members.count - 1;
}

static inline bool mw_type_is_own_record(const struct mw_type *type)
{
	return type && type->kind == MW_TYPE_RECORD && !type->system && type->members.count;
}

/* Whether it is a Go slice, whose pointer always leads to an array. */
bool mw_type_is_slice(const struct mw_type *type);

/* Each unit of a program has its own copy of a type. */
bool mw_type_equal(const struct mw_type *a, const struct mw_type *b);

/* Such as "queue.slots[3].length" or "sums[]", for the caller to free. NULL if unknown. */
char *mw_datum_name(const struct mw_datum *datum, uint64_t size);
/* Whether it is a count, strong or weak, of a shared_ptr, an Arc or an Rc. */
bool mw_datum_is_count(const struct mw_datum *datum, uint64_t size);
/* Whether @a says more than @b, for an access of @size bytes. */
bool mw_datum_is_better(const struct mw_datum *a, const struct mw_datum *b, uint64_t size);

#endif

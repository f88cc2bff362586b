/* SPDX-License-Identifier: GPL-2.0-only */
/* What the Go symboliser keeps for one file, and what its parts offer each other. */
#ifndef MW_SYMBOLS_GO_PARTS_H
#define MW_SYMBOLS_GO_PARTS_H

#include "symbols/dwarf/dialect.h"
#include "symbols/go/pclntab.h"

/* Go's own DWARF attributes. */
#define DW_AT_go_kind 0x2900
#define DW_AT_go_elem 0x2902
#define DW_AT_go_embedded_field 0x2903
#define DW_AT_go_runtime_type 0x2904

/* Values of DW_AT_go_kind. */
#define MW_GO_KIND_ARRAY 17
#define MW_GO_KIND_SLICE 23
#define MW_GO_KIND_STRUCT 25

/**
 * struct mw_go - a program or library with Go code
 * @dwarf: names the data, and any code in other languages
 * @library: the directory that the standard library's files were in, with its slash; "" if unknown
 * @packages: a struct mw_declared for each import path's hash
 * @described: the entries of the types that the runtime has a descriptor for
 * @blocks: a struct block for each struct mw_type that has been asked about
 */
struct mw_go {
	struct mw_dwarf dwarf;
	struct mw_go_contents contents;
	struct mw_pclntab table;
	const char *library;
	struct mw_table packages;
	bool knows_types;
	MW_DECLARE_VEC(struct mw_go_described) described;
	struct mw_table blocks;
};

struct mw_go_described {
	Dwarf_Die die;
	uint64_t descriptor;
};

static inline struct mw_go *mw_go_of(struct mw_dwarf *dwarf)
{
	return container_of(dwarf, struct mw_go, dwarf);
}

/* sources.c: as the symboliser's operation, but by address. 0 if the code is not Go's. */
int mw_go_frames(struct mw_go *go, uint64_t address, struct mw_source_frame *frames, int max);
/* The DWARF has no files for types and variables. This is the start of some file in @name's package. */
struct mw_declared mw_go_package_of(struct mw_go *go, const char *name);

/* types.c and calls.c: the operations of struct mw_dialect. */
void mw_go_revise_type(struct mw_dwarf *dwarf, Dwarf_Die *die, struct mw_type *type);
void mw_go_name_local(struct mw_dwarf *dwarf, Dwarf_Die *die, int depth, struct mw_local *local);
void mw_go_name_global(struct mw_dwarf *dwarf, struct mw_datum *variable);
void mw_go_revise_function(struct mw_dwarf *dwarf, struct mw_function *function);
size_t mw_go_find_captures(struct mw_dwarf *dwarf, const struct mw_function *function, uint8_t base,
			   uint64_t offset, struct mw_capture captures[MW_MAX_CAPTURES]);
/* What the package main would call the variable with this @symbol. */
const char *mw_go_variable_name(struct mw_go *go, const char *symbol);
/* The name of the Go function that @step calls, or NULL. */
const char *mw_go_callee(struct mw_go *go, const struct mw_step *step);

/* heap.c: one more such operation. */
bool mw_go_result_of(struct mw_dwarf *dwarf, const struct mw_function *function,
		     const struct mw_step *call, struct mw_datum *pointee);
/* Notes in @datum, which is at @address, whether its object is a heap block by itself. */
void mw_go_find_block(struct mw_go *go, uint64_t address, struct mw_datum *datum);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the patcher for Rust share. Whatever gives false has refused the patch. */
#ifndef MW_EXPLAIN_PATCH_RUST_CRATE_H
#define MW_EXPLAIN_PATCH_RUST_CRATE_H

#include "explain/patch/patch.h"

/* rustc does not say where types are declared, so they are looked for by name in @files. */
struct rust_crate {
	struct mw_patch *patch;
	struct mw_sources files;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define rust_for_each_token(token, crate)                                        \
	for (const struct mw_token *token = rust_next_token(crate, NULL); token; \
	     token = rust_next_token(crate, token))
/* NOLINTEND(bugprone-macro-parentheses) */

/* crate.c */

bool rust_crate_init(struct rust_crate *crate, struct mw_patch *patch, const char *path);
void rust_crate_uninit(struct rust_crate *crate);
/* Goes through all files, from NULL to NULL. */
const struct mw_token *rust_next_token(const struct rust_crate *crate,
				       const struct mw_token *token);
/* The file with the crate's top module, or NULL. */
const struct mw_source *rust_crate_root(const struct rust_crate *crate);
/* Where the item of @keyword starts, with its "pub" and then also with its attributes. */
const struct mw_token *rust_visibility_start(const struct mw_token *keyword);
const struct mw_token *rust_item_start(const struct mw_token *keyword);
/* For "C" in "a::b::C", the "a". */
const struct mw_token *rust_path_start(const struct mw_token *name);

/* structs.c */

bool rust_align_struct(struct rust_crate *crate, const struct mw_type *type);
bool rust_part_fields(struct rust_crate *crate, const struct layout *layout);

/* wrappers.c: for a library's types, such as AtomicU64 or Mutex, whose bare @name is given. */

bool rust_wrap_elements(struct rust_crate *crate, const char *name);
bool rust_wrap_boxed(struct rust_crate *crate, const char *name);
bool rust_wrap_guarded(struct rust_crate *crate, const char *name);
/* @names are those of statics or of local variables, where they are declared. */
bool rust_wrap_variables(struct rust_crate *crate, const struct mw_tokens *names);

#endif

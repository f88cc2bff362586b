/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A layout fix as a unified diff. A language's patcher reads source files and notes edits, and
 * nothing is ever written to a file. A patch that does not compile, or that changes what the program
 * computes, is worse than none, so a patcher refuses whatever it does not understand.
 */
#ifndef MW_EXPLAIN_PATCH_PATCH_H
#define MW_EXPLAIN_PATCH_PATCH_H

#include "explain/patch/source.h"
#include "explain/sharing/layout.h"

/* Replaces the bytes of @source from @start up to @end. */
struct mw_edit {
	const struct mw_source *source;
	size_t start;
	size_t end;
	char *text;
	size_t order;
};

struct mw_members {
	MW_DECLARE_VEC(const struct mw_member *) list;
};

struct mw_sources {
	MW_DECLARE_VEC(const struct mw_source *) list;
};

/**
 * struct mw_patch - one finding's patch, while it is made
 * @layout: the regrouped fields, for the three shapes of fields in any language but Java; else NULL
 * @process: whose rights and root directory apply; if NULL, @sources are all the files there are
 * @shown: with @shown_last, a declaration that becomes fix.code, with its edits; optional
 * @refusal: why there is no patch
 * @scraps: texts that are freed with the patch
 */
struct mw_patch {
	const struct mw_finding *finding;
	const struct pattern *pattern;
	const struct layout *layout;
	enum mw_language language;
	unsigned int line_size;

	const struct mw_process *process;
	MW_DECLARE_VEC(struct mw_source *) sources;
	size_t nr_bytes_read;
	size_t nr_tokens;
	MW_DECLARE_VEC(struct mw_edit) edits;
	size_t nr_edits_noted;
	const struct mw_token *shown;
	const struct mw_token *shown_last;
	char *refusal;
	MW_DECLARE_VEC(char *) scraps;
};

/*
 * Notes the edits and returns true, or else returns false, best through mw_patch_refuse(). Each
 * has a row in patchers.c, and is called only for the shapes that a layout can fix.
 */
typedef bool mw_patcher_fn(struct mw_patch *patch);

bool mw_patch_c(struct mw_patch *patch);
bool mw_patch_java(struct mw_patch *patch);
bool mw_patch_rust(struct mw_patch *patch);
bool mw_patch_go(struct mw_patch *patch);
bool mw_patch_fortran(struct mw_patch *patch);

/* Fills in the subscripts of allocatable arrays in the accesses' fields, where the source gives the bounds. */
void mw_fortran_name_elements(struct mw_finding *finding);
/* A bit for each subscript of the pattern's array that the source fills with a thread's number. */
unsigned int mw_fortran_thread_subscripts(const struct mw_finding *finding,
					  const struct pattern *pattern);

/* patchers.c: sets fix.patch, or fix.no_patch, if the shape is one of layout. */
void mw_propose_patch(struct mw_finding *finding, const struct pattern *pattern,
		      bool compiler_reorders);

/* edits.c */

/* Gives false. The first reason counts, and it completes "No patch: ", without a full stop. */
__printf(2, 3) bool mw_patch_refuse(struct mw_patch *patch, const char *format, ...);
/* Refuses, since @source does not have what the debug info says. */
bool mw_patch_refuse_changed(struct mw_patch *patch, const struct mw_source *source);
/* Refuses with "@what at file.c:12". */
bool mw_patch_refuse_at(struct mw_patch *patch, const struct mw_token *token, const char *what);
/* Forgets the edits and the refusal, so that another way can be tried. */
void mw_patch_start_over(struct mw_patch *patch);
void mw_patch_uninit(struct mw_patch *patch);

/* These texts last as long as the patch. */
__printf(2, 3) const char *mw_patch_format(struct mw_patch *patch, const char *format, ...);
const char *mw_patch_quote(struct mw_patch *patch, const struct mw_token *first,
			   const struct mw_token *last);
/* The same with the edits inside it, which it takes back, for an edit that replaces it all. */
const char *mw_patch_take(struct mw_patch *patch, const struct mw_token *first,
			  const struct mw_token *last);
/* "b" for "a::b<T>", "a.b" or "a->b[1]". */
const char *mw_patch_last_name(struct mw_patch *patch, const char *name);
/* @name, with a number after it if a file that was read has it already. */
const char *mw_patch_new_name(struct mw_patch *patch, const char *name);

/*
 * Edits refer to the text as it was read. Their "\n" becomes the file's kind of line end. An edit
 * that is noted twice counts once, insertions at one place keep their order, and edits that overlap
 * give no patch.
 */
__printf(5, 6) void mw_patch_edit(struct mw_patch *patch, const struct mw_source *source,
				  const char *start, const char *end, const char *format, ...);
#define mw_patch_replace(patch, first, last, ...)                                           \
	mw_patch_edit(patch, (first)->source, (first)->text, (last)->text + (last)->length, \
		      __VA_ARGS__)
#define mw_patch_before(patch, token, ...) \
	mw_patch_edit(patch, (token)->source, (token)->text, (token)->text, __VA_ARGS__)
#define mw_patch_after(patch, token, ...)                                      \
	mw_patch_edit(patch, (token)->source, (token)->text + (token)->length, \
		      (token)->text + (token)->length, __VA_ARGS__)
/* Whole lines, indented like that of @token. Where other code shares its line, they join that line. */
__printf(3, 4) void mw_patch_line_before(struct mw_patch *patch, const struct mw_token *token,
					 const char *format, ...);
__printf(3, 4) void mw_patch_line_after(struct mw_patch *patch, const struct mw_token *token,
					const char *format, ...);
/* Whole lines and a blank one, above the declaration that starts at @token and above its comment. */
__printf(3, 4) void mw_patch_above(struct mw_patch *patch, const struct mw_token *token,
				   const char *format, ...);
/* A line before the brace that closes @body, indented like the line before. */
__printf(3, 4) void mw_patch_member_last(struct mw_patch *patch, const struct mw_token *body,
					 const char *format, ...);

/* files.c */

/* Reads a file once, with the target's rights. If it cannot, or @path is NULL, it refuses and gives NULL. */
const struct mw_source *mw_patch_read(struct mw_patch *patch, const char *path);
/* The token that reads @name on that line of that file. Else it refuses, and gives NULL. */
const struct mw_token *mw_patch_find(struct mw_patch *patch, const char *path, unsigned int line,
				     const char *name);
/*
 * Adds to @sources the files in @folder, and in its folders down to @depth, whose names end in one of
 * @suffixes, such as ".c .h". It refuses if they are too many, or one cannot be read.
 */
bool mw_patch_read_folder(struct mw_patch *patch, const char *folder, unsigned int depth,
			  const char *suffixes, struct mw_sources *sources);
/* The same, but they get their tokens only from mw_patch_read(), so many more fit. */
bool mw_patch_list_sources(struct mw_patch *patch, const char *folder, unsigned int depth,
			   const char *suffixes, struct mw_sources *sources);
bool mw_path_has_suffix(const char *path, const char *suffixes);
/* The nearest folder above @path that has one of @names in it, such as "go.mod .git"; or NULL. */
const char *mw_patch_folder_with(struct mw_patch *patch, const char *path, const char *names);
const char *mw_patch_folder_of(struct mw_patch *patch, const char *path);
/* The deepest folder that holds @path and all of the program's own files that the finding names. */
const char *mw_patch_common_folder(struct mw_patch *patch, const char *path);
/* That, or the folder above it which looks like the top of the project. */
const char *mw_patch_top_folder(struct mw_patch *patch, const char *path);
/* Adds @source unless it is there. Returns whether it was new. */
bool mw_sources_add(struct mw_sources *sources, const struct mw_source *source);

/* diff.c: the edits, with paths from @folder, for the caller to free. Else it refuses, and gives NULL. */
char *mw_patch_diff(struct mw_patch *patch, const char *folder);

#endif

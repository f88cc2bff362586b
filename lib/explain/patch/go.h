/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the Go patcher have in common. */
#ifndef MW_EXPLAIN_PATCH_GO_H
#define MW_EXPLAIN_PATCH_GO_H

#include "base/table.h"
#include "explain/patch/patch.h"

enum go_kind {
	GO_VARIABLE,
	GO_PARAMETER,
	GO_FIELD,
	GO_TYPE,
	GO_FUNCTION,
	GO_CONSTANT,
};

/**
 * struct go_name - one declared name
 * @first: of the names that share its type, as in "a, b int"; it is the @index-th of those @count
 * @type: the first token of that, or NULL
 * @assign: the "=" or ":=" before their values, or NULL
 * @owner: the keyword "struct" of a field, or "func" of a parameter or function
 * @position: of a parameter among the arguments of a call; -1 for a receiver or a result
 * @from: a local is known after this token, up to @to; both are NULL for the package's names
 * @namesake: another declaration whose name has the same hash
 */
struct go_name {
	enum go_kind kind;
	const struct mw_token *token;
	const struct mw_token *first;
	unsigned int index;
	unsigned int count;
	const struct mw_token *type;
	const struct mw_token *assign;
	const struct mw_token *owner;
	int position;
	const struct mw_token *from;
	const struct mw_token *to;
	const struct go_name *namesake;
};

/* @names are in the order of the source. @effort counts steps, since a file could ask for very many. */
struct go_package {
	struct mw_patch *patch;
	const struct mw_source *home;
	struct mw_sources sources;
	MW_DECLARE_VEC(struct go_name *) names;
	struct mw_table by_text;
	uint64_t effort;
};

/* go_names.c */

/* Reads the package that the file @path is of. Release it even if that fails. */
bool go_package_init(struct go_package *package, struct mw_patch *patch, const char *path);
void go_package_uninit(struct go_package *package);
/* False, having refused, once the package has taken too many steps. */
bool go_spend(struct go_package *package, uint64_t steps);
/* Whether code in other packages could use a name. */
bool go_is_exported(const struct go_package *package, const struct mw_token *name);

bool go_starts_statement(const struct mw_token *token);
/* The last token of the statement that goes on from @token, or the one before the first of @stops. */
const struct mw_token *go_last(const struct mw_token *token, const char *stops);
/* The first token of item @index in the list that starts at @first, or NULL. */
const struct mw_token *go_item(const struct mw_token *first, unsigned int index);
/* Whether a name comes first in this field or parameter, and not a type such as "a.T" or "T[int]". */
bool go_starts_with_name(const struct mw_token *first, const struct mw_token *last);
/* The bracket that opens the parameters after the keyword @func. */
const struct mw_token *go_parameters(const struct mw_token *func);

/* The first of a chain of names, among which are all that read like @token. */
const struct go_name *go_namesakes(const struct go_package *package, const struct mw_token *token);
/* The declaration that @token is itself, or NULL. */
const struct go_name *go_declared_by(struct go_package *package, const struct mw_token *token);
/* What @name means at @place, where it is no field; or NULL. */
const struct go_name *go_look_up(struct go_package *package, const struct mw_token *name,
				 const struct mw_token *place);

/* go_uses.c */

typedef bool go_visit_fn(void *arg, const struct mw_token *use);
/* Stops at the first use for which @visit is false. Refuses if there may be uses that it cannot find. */
bool go_visit_uses(struct go_package *package, const struct go_name *name, go_visit_fn *visit,
		   void *arg);
bool go_refuse_use(struct go_package *package, const struct mw_token *use);
/* Fields are told apart only by their names, so a name that two structs have means nothing: NULL. */
const struct go_name *go_meaning_of(struct go_package *package, const struct mw_token *token);
/* The first token of the value that @name is declared with, or NULL. */
const struct mw_token *go_value_of(const struct go_name *name);

/* go_structs.c */

/* The keyword "struct" that declares @type. Else it refuses, and gives NULL. */
const struct mw_token *go_find_struct(struct go_package *package, const struct mw_type *type);
/* Puts @gaps[i] bytes before field i, and with one more item after the last. */
bool go_pad_struct(struct go_package *package, const struct mw_token *keyword,
		   const uint64_t *gaps);
bool go_lacks_keys(const struct mw_token *brace);
/* The first token of the underlying type of the literal that @brace opens, or NULL. */
const struct mw_token *go_literal_type(struct go_package *package, const struct mw_token *brace);

/* go_wrap.c: these put what has no struct of the program's own into a new one, with padding. */
bool go_wrap_variable(struct go_package *package, const struct go_name *variable,
		      const struct mw_type *type, uint64_t gap);
bool go_wrap_elements(struct go_package *package, const struct go_name *array, uint64_t before,
		      uint64_t after);

/* go_blocks.c: makes each block that is given to @holder, or else to its elements, longer by @count items. */
bool go_lengthen_blocks(struct go_package *package, const struct go_name *holder, bool of_elements,
			uint64_t count);

/* go_tidy.c: replaces the edits, none of which may span lines, with ones that keep gofmt's columns. */
bool go_tidy(struct mw_patch *patch);

#endif

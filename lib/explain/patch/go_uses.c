// SPDX-License-Identifier: GPL-2.0-only
/* Where a Go package uses a name. */
#include "explain/patch/go.h"

bool go_refuse_use(struct go_package *package, const struct mw_token *use)
{
	return mw_patch_refuse_at(package->patch, use,
				  mw_patch_format(package->patch,
						  "padding would change how `%.*s` is used",
						  MW_TOKEN_TEXT(use)));
}

/* In a literal, such a word is a field's name unless the literal is of a map or an array. */
static bool is_field_key(struct go_package *package, const struct mw_token *token)
{
	return mw_token_is(token + 1, ":") && mw_token_is(token->parent, "{") &&
	       mw_token_in(token - 1, "{ ,") && !mw_token_in(token->parent + 1, "case default") &&
	       !mw_token_in(go_literal_type(package, token->parent), "map [");
}

const struct go_name *go_meaning_of(struct go_package *package, const struct mw_token *token)
{
	const struct go_name *field = NULL;

	if (!mw_token_is(token - 1, ".") && !is_field_key(package, token))
		return go_look_up(package, token, token);
	for (const struct go_name *name = go_namesakes(package, token);
	     name && go_spend(package, 1); name = name->namesake) {
		if (name->kind != GO_FIELD || !mw_tokens_equal(name->token, token))
			continue;
		if (field)
			return NULL;
		field = name;
	}
	return field;
}

bool go_visit_uses(struct go_package *package, const struct go_name *name, go_visit_fn *visit,
		   void *arg)
{
	if (!name->from && go_is_exported(package, name->token))
		return mw_patch_refuse_at(package->patch, name->token,
					  "other packages may use what is declared");
	/* A second declaration in the same scope, as ":=" allows or for another system, is the same thing. */
	for (const struct go_name *other = go_namesakes(package, name->token); other;
	     other = other->namesake)
		if (other != name && other->to == name->to &&
		    mw_tokens_equal(other->token, name->token) &&
		    (other->kind == GO_FIELD) == (name->kind == GO_FIELD))
			return mw_patch_refuse_at(package->patch, other->token,
						  "the same name is declared again");
	mw_vec_for_each(source, &package->sources.list) {
		mw_for_each_token(token, *source) {
			if (!go_spend(package, 1))
				return false;
			if (mw_tokens_equal(token, name->token) &&
			    !go_declared_by(package, token) &&
			    go_meaning_of(package, token) == name && !visit(arg, token))
				return false;
		}
	}
	return true;
}

const struct mw_token *go_value_of(const struct go_name *name)
{
	return name->assign && go_item(name->assign + 1, name->count - 1) ?
		       go_item(name->assign + 1, name->index) :
		       NULL;
}

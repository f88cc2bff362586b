// SPDX-License-Identifier: GPL-2.0-only
/*
 * A library's type goes into an aligned wrapper, whose Deref keeps method calls and references working.
 * Types are inferred, so the change is made alike in the whole crate: in every such collection's type,
 * and in every expression that makes an element.
 */
#include <string.h>

#include "explain/patch/rust/crate.h"

#define MAKES_ELEMENT "map from_fn repeat_with resize_with push"

/* The tokens from @first to @last go into the wrapper. */
struct wrapped {
	const struct mw_token *first;
	const struct mw_token *last;
	bool is_type;
};

struct wrapping {
	struct rust_crate *crate;
	MW_DECLARE_VEC(struct wrapped) spans;
};

static void wrap(struct wrapping *wrapping, const struct mw_token *first,
		 const struct mw_token *last, bool is_type)
{
	*mw_vec_push(&wrapping->spans) = (struct wrapped){ first, last, is_type };
}

static bool refuse(struct wrapping *wrapping, const struct mw_token *token)
{
	mw_vec_free(&wrapping->spans);
	return mw_patch_refuse_at(wrapping->crate->patch, token,
				  "a padded wrapper may not fit the code");
}

static bool mentions(const struct rust_crate *crate, const char *text)
{
	mw_vec_for_each(file, &crate->files.list)
		if (strstr((*file)->text, text))
			return true;
	return false;
}

/* A derived Debug would print the wrapper's name. */
static void define(const struct rust_crate *crate, const struct mw_token *item, const char *name)
{
	struct mw_patch *patch = crate->patch;
	const char *debug = mw_patch_format(
		patch,
		"impl<T: std::fmt::Debug> std::fmt::Debug for %s<T> {\n"
		"    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { self.0.fmt(f) }\n}\n",
		name);
	const char *deref_mut = mw_patch_format(
		patch,
		"impl<T> std::ops::DerefMut for %s<T> {\n    fn deref_mut(&mut self) -> &mut T { &mut self.0 }\n}\n",
		name);

	mw_patch_above(patch, item,
		       "%s#[repr(align(%u))]\npub struct %s<T>(pub T);\n"
		       "impl<T> std::ops::Deref for %s<T> {\n    type Target = T;\n"
		       "    fn deref(&self) -> &T { &self.0 }\n}\n%s%s",
		       mentions(crate, "efault") ? "#[derive(Default)]\n" : "", patch->line_size,
		       name, name,
		       mentions(crate, "_mut") || mentions(crate, "&mut") ||
				       mentions(crate, ".write(") ?
			       deref_mut :
			       "",
		       mentions(crate, "Debug") || mentions(crate, "?}") ? debug : "");
}

/* The first item that is no "use", "mod x;" or attribute of the whole file. */
static const struct mw_token *first_item(const struct mw_source *file)
{
	const struct mw_token *item = file->first, *token = item;

	while (token->kind != MW_TOKEN_END) {
		if (mw_tokens_match(token, "# ! ["))
			item = token = mw_token_skip(token + 2);
		else if (mw_tokens_match(token, "# [") || mw_tokens_match(token, "pub ("))
			token = mw_token_skip(token + 1);
		else if (mw_token_is(token, "pub"))
			token++;
		else if (mw_token_is(token, "use") || mw_tokens_match(token, "mod $ ;") ||
			 mw_tokens_match(token, "extern crate"))
			item = token = mw_token_skip(mw_token_find(token, ";"));
		else
			return item;
	}
	return NULL;
}

static bool is_in_inner_module(const struct mw_token *token)
{
	for (token = token->parent; token; token = token->parent)
		if (mw_token_is(token - 2, "mod"))
			return true;
	return false;
}

static bool finish(struct wrapping *wrapping)
{
	struct mw_patch *patch = wrapping->crate->patch;
	const char *name = mw_patch_new_name(patch, "CacheLine"), *path;
	const struct mw_source *home;
	const struct mw_token *item;

	if (!wrapping->spans.count)
		return mw_patch_refuse(patch, "the code that makes the data was not found");
	home = wrapping->spans.items->first->source;
	mw_vec_for_each(span, &wrapping->spans)
		if (span->first->source != home || is_in_inner_module(span->first))
			home = rust_crate_root(wrapping->crate);
	item = home ? first_item(home) : NULL;
	if (!item || mentions(wrapping->crate, "into_inner") || mentions(wrapping->crate, "no_std"))
		return refuse(wrapping, wrapping->spans.items->first);
	define(wrapping->crate, item, name);
	mw_vec_for_each(span, &wrapping->spans) {
		path = span->first->source != home || is_in_inner_module(span->first) ? "crate::" :
											"";
		mw_patch_before(patch, span->first, "%s%s%c", path, name,
				span->is_type ? '<' : '(');
		mw_patch_after(patch, span->last, "%c", span->is_type ? '>' : ')');
	}
	mw_vec_free(&wrapping->spans);
	return true;
}

/* The ")" of "Name::new(...)" or "Name::default()", or NULL. */
static const struct mw_token *end_of_call(const struct mw_token *name)
{
	const struct mw_token *token =
		mw_token_is(name + 1, "::") ? mw_token_past_angles(name + 2) : NULL;

	token = token ?: name + 1;
	return mw_tokens_match(token, ":: $ (") && mw_token_in(token + 1, "new default from") ?
		       token[2].partner :
		       NULL;
}

static const struct mw_token *end_of_type(const struct mw_token *name)
{
	return (mw_token_past_angles(name + 1) ?: name + 1) - 1;
}

/* Whether "const NAME: Type = ..." is there to be repeated, as in "[NAME; 8]". */
static bool is_repeated_constant(const struct rust_crate *crate, const struct mw_token *name)
{
	if (!mw_token_is(name - 1, "const"))
		return false;
	rust_for_each_token(token, crate)
		if (mw_tokens_equal(token, name) && mw_token_is(token - 1, "[") &&
		    mw_token_is(token + 1, ";"))
			return true;
	return false;
}

/* The bracket of the array, or of the call, that the value from @first to @last is an element for. */
static const struct mw_token *collection_of(const struct mw_token *first,
					    const struct mw_token *last)
{
	const struct mw_token *open;

	if (mw_token_is(first->parent, "{") && first->parent->partner == last + 1 &&
	    mw_token_in(first->parent - 1, "const | ||")) {
		first = first->parent - mw_token_is(first->parent - 1, "const");
		last++;
	}
	open = first->parent;
	if (!open || !mw_token_in(last + 1, ") ] , ;") || !mw_token_in(first - 1, "[ , ( | ||"))
		return NULL;
	return mw_token_is(open, "[") || mw_token_in(open - 1, MAKES_ELEMENT) ? open : NULL;
}

/* What says how many elements there are, as far as one token does. */
static const struct mw_token *count_of(const struct mw_token *open)
{
	if (mw_token_is(open, "["))
		return mw_token_is(mw_token_find(open + 1, ";"), ";") ? open->partner - 1 : NULL;
	if (mw_tokens_match(open - 3, ") . map"))
		return open - 4;
	return mw_token_is(open - 1, "push") && open->parent ? open->parent - 1 : NULL;
}

bool rust_wrap_elements(struct rust_crate *crate, const char *name)
{
	struct wrapping wrapping = { crate };
	const struct mw_token *count = NULL;
	bool is_made = mentions(crate, "efault");

	rust_for_each_token(token, crate) {
		const struct mw_token *first, *last, *open, *length = NULL;

		if (!mw_token_is(token, name))
			continue;
		first = rust_path_start(token);
		last = end_of_call(token);
		open = last ? collection_of(first, last) : NULL;
		if (open) {
			wrap(&wrapping, first, last, false);
			length = count_of(open);
			is_made = true;
		} else if (!last && !mw_token_is(token + 1, "::") &&
			   (mw_token_is(first - 1, "[") || mw_tokens_match(first - 2, "Vec <") ||
			    mw_tokens_match(first - 3, "Vec :: <"))) {
			wrap(&wrapping, first, end_of_type(token), true);
			length = mw_token_is(first - 1, "[") ? count_of(first - 1) : NULL;
		} else if (!last && mw_token_is(first - 1, ":") &&
			   is_repeated_constant(crate, first - 2)) {
			last = end_of_type(token);
			is_made = true;
			wrap(&wrapping, first, last, true);
			wrap(&wrapping, last + 2, mw_token_find(last, ";") - 1, false);
		} else if ((!last && mw_token_is(token + 1, "::")) ||
			   mw_tokens_match(first - 3, "type $ =") ||
			   mw_tokens_match(first - 2, "Item =") ||
			   (last ? !mw_token_in(first - 1, "= :") &&
					    !mw_tokens_match(first - 3, ":: new (") :
				   mw_token_is(first - 1, "->"))) {
			/* The value may reach a collection in a way that cannot be seen. */
			return refuse(&wrapping, token);
		}
		/* A collection of another length may be a large one, which must not grow. */
		if (length && count && !mw_tokens_equal(length, count))
			return refuse(&wrapping, token);
		count = count ?: length;
	}
	if (!is_made)
		mw_vec_free(&wrapping.spans);
	return finish(&wrapping);
}

bool rust_wrap_boxed(struct rust_crate *crate, const char *name)
{
	struct wrapping wrapping = { crate };

	rust_for_each_token(token, crate) {
		const struct mw_token *first =
			mw_token_is(token, name) ? rust_path_start(token) : NULL;

		if (!first)
			continue;
		if (mw_token_is(first - 1, "<") && mw_token_in(first - 2, "Arc Box"))
			wrap(&wrapping, first, end_of_type(token), true);
		else if (mw_tokens_match(first - 3, ":: new (") &&
			 mw_token_in(first - 4, "Arc Box") && end_of_call(token))
			wrap(&wrapping, first, end_of_call(token), false);
		else if (mw_token_is(token + 1, "::") && !mw_token_is(first - 1, ":") &&
			 !mw_tokens_match(first - 5, "static $ :"))
			return refuse(&wrapping, token);
	}
	return finish(&wrapping);
}

/* Whether the statement from @token on takes a guard. */
static bool takes_guard(const struct mw_token *token)
{
	token = mw_token_find(token, "read write lock ; { , =");
	return mw_token_in(token, "read write lock") && mw_tokens_match(token + 1, "( )");
}

/* "*guard" would now be the wrapper. */
static bool dereferences_guard(const struct rust_crate *crate, const struct mw_token *star)
{
	if (!mw_tokens_match(star, "* $") ||
	    (star[-1].kind != MW_TOKEN_SIGN && !mw_token_in(star - 1, "mut in return")))
		return false;
	if (takes_guard(star))
		return true;
	mw_for_each_token(token, star->source)
		if (mw_tokens_equal(token, star + 1) && !mw_token_in(star + 2, ". [") &&
		    mw_token_is(token + 1 + mw_token_is(token + 1, ")"), "=") &&
		    takes_guard(mw_token_find(token + 1 + mw_token_is(token + 1, ")"), "=") + 1))
			return true;
	return false;
}

bool rust_wrap_guarded(struct rust_crate *crate, const char *name)
{
	struct wrapping wrapping = { crate };

	rust_for_each_token(token, crate) {
		const struct mw_token *close;

		if (dereferences_guard(crate, token) ||
		    mw_token_in(token,
				"RwLockReadGuard RwLockWriteGuard MutexGuard replace swap take"))
			return refuse(&wrapping, token);
		if (!mw_token_is(token, name))
			continue;
		close = end_of_call(token);
		if (mw_token_past_angles(token + 1))
			wrap(&wrapping, token + 2, end_of_type(token) - 1, true);
		else if (close && mw_tokens_match(token + 1, ":: new ("))
			wrap(&wrapping, token + 4, close - 1 - mw_token_is(close - 1, ","), false);
		else if (mw_token_is(token + 1, "::") && !mw_token_is(token + 2, "default"))
			return refuse(&wrapping, token);
	}
	return finish(&wrapping);
}

bool rust_wrap_variables(struct rust_crate *crate, const struct mw_tokens *names)
{
	struct wrapping wrapping = { crate };

	mw_vec_for_each(each, &names->list) {
		const struct mw_token *name = *each, *equals = mw_token_find(name, "= ;");
		bool is_static = mw_token_is(name - 1, "static");

		if (!mw_token_is(equals, "=") || (!is_static && !mw_token_is(name - 1, "let")))
			return refuse(&wrapping, name);
		rust_for_each_token(use, crate)
			if (use != name && mw_tokens_equal(use, name) &&
			    !mw_token_is(use - 1, ".") &&
			    (is_static || (use->source == name->source && use > name &&
					   name->parent && use < name->parent->partner)) &&
			    !mw_token_in(use + 1, ". [") &&
			    !mw_token_is(rust_path_start(use) - 1, "&") &&
			    !(is_static &&
			      (mw_token_is(use - 1, "::") || mw_token_is(use->parent, "{"))))
				return refuse(&wrapping, use);
		if (mw_token_is(name + 1, ":"))
			wrap(&wrapping, name + 2, equals - 1, true);
		wrap(&wrapping, equals + 1, mw_token_find(equals, ";") - 1, false);
	}
	return finish(&wrapping);
}

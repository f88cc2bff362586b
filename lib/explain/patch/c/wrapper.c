// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "explain/patch/c/wrapper.h"

static const char *definition(const struct wrapping *wrapping, const struct mw_source *source)
{
	const struct c_program *program = wrapping->array->program;
	struct mw_patch *patch = wrapping->patch;
	const char *type =
		mw_patch_quote(patch, wrapping->element, wrapping->element + wrapping->length - 1);
	const char *name = wrapping->wrapper, *head = c_is_cxx(program) ? "struct " : "";
	const char *align = wrapping->is_padded ?
				    "" :
				    mw_patch_format(patch, "%s ", c_alignment(program, source));
	const char *rest = wrapping->is_padded ?
				   mw_patch_format(patch, " char padding[%u];", patch->line_size) :
				   "";

	if (wrapping->inherits)
		return mw_patch_format(
			patch,
			"struct %s%s : %s { using Base = %s; using Base::Base; using Base::operator=;%s };\n",
			align, name, type, type, rest);
	if (!wrapping->converts)
		return mw_patch_format(patch, "%s%s { %s%s value;%s };\n", head, name, align, type,
				       rest);
	return mw_patch_format(
		patch,
		"struct %s {\n\t%s%s value;%s\n\t%s(%s initial = {}) : value(initial) {}\n"
		"\toperator %s() const { return value; }\n};\n",
		name, align, type, rest, name, type, type);
}

bool c_is_local_type(const struct wrapping *wrapping, const struct mw_token *start)
{
	if (start->source != wrapping->element->source)
		return false;
	for (const struct mw_token *token = start; token < wrapping->element; token++)
		for (size_t i = 0; i < wrapping->length; i++)
			if (mw_tokens_equal(token, wrapping->element + i) &&
			    token->kind == MW_TOKEN_WORD &&
			    (mw_token_in(token - 1, "typename class struct enum using") ||
			     mw_token_is(c_statement_start(token), "typedef")))
				return true;
	return false;
}

bool c_define_wrapper(struct wrapping *wrapping)
{
	struct c_array *array = wrapping->array;
	const struct mw_token *first = array->declarations.items->name;
	struct mw_sources files = {};
	bool good;

	mw_vec_for_each(declaration, &array->declarations)
		if (declaration->name->source == first->source ?
			    declaration->name < first :
			    c_is_header(declaration->name->source) && !c_is_header(first->source))
			first = declaration->name;
	if (array->declarations.count == 1 && c_is_local_type(wrapping, c_outermost(first)) &&
	    c_is_cxx(array->program) && !wrapping->converts) {
		const char *line = definition(wrapping, first->source);

		mw_patch_line_before(wrapping->patch, array->declarations.items->start, "%.*s",
				     (int)strlen(line) - 1, line);
		return true;
	}
	first = c_outermost(first);
	good = !c_is_local_type(wrapping, first) &&
	       c_files_seeing(array->program, first->source, "", &files);
	mw_vec_for_each(declaration, &array->declarations)
		good = good && !mw_sources_add(&files, declaration->name->source) &&
		       (!first->parent || c_outermost(declaration->name)->parent == first->parent ||
			mw_token_is(first->parent - 1, "namespace") || !c_is_cxx(array->program));
	mw_vec_free(&files.list);
	mw_patch_above(wrapping->patch, first, "%s", definition(wrapping, first->source));
	return good ||
	       mw_patch_refuse_at(wrapping->patch, first, "there is no place for a padded type");
}

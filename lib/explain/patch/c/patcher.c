// SPDX-License-Identifier: GPL-2.0-only
/* Which change to C or C++ each shape needs. */
#include "base/text.h"
#include "explain/patch/c/array.h"

/* A patch must not turn an array on a thread's stack into an overflow. */
#define MAX_STACK_BYTES (256 << 10)

typedef bool change_fn(struct c_array *array);

static const struct mw_token *find_declared(struct mw_patch *patch, const struct mw_declared *at,
					    const char *name)
{
	const struct mw_token *first =
		mw_patch_find(patch, at->file, at->line, mw_patch_last_name(patch, name));
	struct c_declaration declaration;

	for (const struct mw_token *token = first;
	     token && token->line == at->line && token->kind != MW_TOKEN_END; token++)
		if (mw_tokens_equal(token, first) && c_declares(token, &declaration))
			return token;
	return first;
}

/*
 * Members move up behind one that starts a line. The first that lay beyond the contended line
 * starts one too, if it would now come to share a line with a busy member.
 */
static void keep_rest_apart(const struct mw_patch *patch, const struct mw_member *last_used,
			    struct mw_members *members)
{
	const struct mw_type *type = patch->layout->type;
	uint64_t start = members->list.items[members->list.count - 1]->offset;
	uint64_t end = round_up(last_used->offset + last_used->size - start, patch->line_size);

	mw_vec_for_each(member, &type->members) {
		if (member <= last_used ||
		    patch->pattern->start + (int64_t)member->offset < patch->line_size)
			continue;
		if (member->offset - start < end && member->declared.file &&
		    max(member->declared_align, member->type->align) < patch->line_size)
			*mw_vec_push(&members->list) = member;
		return;
	}
}

static bool part_fields(struct c_program *program)
{
	const struct layout *layout = program->patch->layout;
	const struct placed_member *previous = NULL;
	struct mw_members members = {};
	bool good;

	mw_vec_for_each(member, &layout->type->members) {
		mw_vec_for_each(placed, &layout->members) {
			if (placed->member != member || !placed->used)
				continue;
			if (previous && previous->group != placed->group)
				*mw_vec_push(&members.list) = member;
			previous = placed;
		}
	}
	if (members.list.count)
		keep_rest_apart(program->patch, previous->member, &members);
	good = members.list.count && c_part_members(program, layout->type, &members);
	mw_vec_free(&members.list);
	return good;
}

static bool part_lock_from_data(struct c_program *program)
{
	const struct pattern *pattern = program->patch->pattern;
	const struct mw_member *lock = pattern->type ? pattern_member(pattern, pattern->a) : NULL;
	const struct mw_member *data =
		lock && pattern->b ? pattern_member(pattern, pattern->b) : NULL;
	struct mw_members members = {};
	bool good;

	if (!data || data == lock)
		return false;
	*mw_vec_push(&members.list) = data > lock ? lock + 1 : lock;
	good = c_part_members(program, pattern->type, &members);
	mw_vec_free(&members.list);
	return good;
}

static bool align_variable(struct c_program *program, const struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;
	const struct mw_token *name;

	if (!datum->is_variable || !datum->holder)
		return mw_patch_refuse(program->patch, "the debug info lacks one of the variables");
	if (datum->type->align >= program->patch->line_size)
		return true;
	name = find_declared(program->patch, &datum->declared, datum->holder);
	return name && c_align_declaration(program, name);
}

static bool part_variables(struct c_program *program)
{
	const struct pattern *pattern = program->patch->pattern;

	mw_vec_for_each(access, &program->patch->finding->accesses)
		if ((access->datum.declared.file || access == pattern->a || access == pattern->b) &&
		    !align_variable(program, access))
			return false;
	return true;
}

/* The one variable that the statement at @site gives memory to, or NULL. */
static const struct mw_token *allocated_variable(const struct mw_token *site)
{
	const struct mw_token *found = NULL, *token = site;
	struct c_declaration declaration;

	while (mw_token_is(token->parent, "(") && token->parent->line < site->line)
		token = token->parent;
	token = c_is_member_initialiser(token + mw_token_in(token, ": ,")) ?
			token :
			c_statement_start(token);
	for (; token->kind != MW_TOKEN_END && token->line <= site->line; token++) {
		bool gets_memory = mw_tokens_match(token, "$ =") ||
				   c_is_member_initialiser(token) ||
				   (mw_tokens_match(token, "$ . $ (") &&
				    mw_token_in(token + 2, "resize assign reset")) ||
				   (mw_token_in(token + 1, "( {") && token[-1].text[0] == '>' &&
				    c_declares(token, &declaration));
		const struct mw_token *value = token + 1 + mw_token_is(token + 1, "=");

		/* A single word, as in "count(n)", may be a size, so the type has to tell. */
		if (!gets_memory ||
		    (mw_token_is(token + 1, "=") && c_argument_end(value) == value + 1))
			continue;
		if (found)
			return NULL;
		found = token;
	}
	return found;
}

/* The last of the program's own members on the way to the slots, or NULL. */
static const struct mw_member *holding_member(const struct pattern *pattern)
{
	const struct mw_datum *datum = &pattern->a->datum;
	const struct mw_member *member = NULL;
	struct mw_path path;

	if (!datum->type || datum->ambiguous)
		return NULL;
	mw_type_locate(datum->type, datum->offset, pattern->a->size, &path);
	for (const struct mw_part *part = path.parts; part <= mw_path_end(&path); part++) {
		if (pattern->type && mw_type_equal(part->type, pattern->type))
			break;
		if (part->member && !part->type->system && part->member->name)
			member = part->member;
	}
	return member;
}

static bool change_from(struct c_program *program, const struct mw_token *name, change_fn *change)
{
	struct c_array array;
	bool good;

	if (!name)
		return false;
	mw_patch_start_over(program->patch);
	program->anchor = name;
	good = c_array_init(&array, program, name) && change(&array);
	c_array_uninit(&array);
	return good;
}

static bool change_array(struct c_program *program, change_fn *change)
{
	struct mw_patch *patch = program->patch;
	const struct mw_finding_access *access = patch->pattern->a;
	const struct mw_member *member = holding_member(patch->pattern);
	const struct mw_datum *datum = &access->datum;
	const struct mw_token *site;

	if (member)
		return change_from(program, find_declared(patch, &member->declared, member->name),
				   change);
	site = c_allocation_site(program, access);
	if (site && change_from(program, allocated_variable(site), change))
		return true;
	if (datum->holder && datum->declared.file && !(site && allocated_variable(site)))
		return change_from(program,
				   c_array_behind(program, find_declared(patch, &datum->declared,
									 datum->holder)),
				   change);
	return mw_patch_refuse(patch, "the array's declaration was not found");
}

static const struct mw_token *allocator_at(const struct mw_token *site)
{
	const struct mw_token *found = NULL;

	for (const struct mw_token *token = site;
	     site && token->kind != MW_TOKEN_END && token->line == site->line; token++)
		if (c_calls_allocator(token) && !mw_token_in(found, "malloc calloc"))
			found = token;
	return found;
}

/* The program's record that the block of @access holds, as after make_shared(); or NULL. */
static const struct mw_type *record_in_block(const struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;
	const struct mw_part *own;
	struct mw_path path;

	if (!datum->type)
		return NULL;
	mw_type_locate(datum->type, datum->offset, access->size, &path);
	own = mw_path_own_record(&path);
	return own && own->type->size <= access->object.size ? own->type : NULL;
}

static bool part_block(struct c_program *program, const struct mw_finding_access *access)
{
	const struct mw_token *call = allocator_at(c_allocation_site(program, access));
	const struct mw_type *type = record_in_block(access);

	if (mw_token_in(call, "malloc calloc"))
		return c_align_call(program, call, false);
	if (type)
		return c_part_objects(program, type);
	/* Any allocator that takes just a size can be asked for a line more. */
	if (!call || !c_argument(call + 1, 0) || c_argument(call + 1, 1) ||
	    !mw_token_is(mw_token_find(call + 2, "sizeof"), "sizeof"))
		return false;
	mw_patch_replace(program->patch, call + 2, call[1].partner - 1, "%s + %u",
			 c_operand(program, call + 2, call[1].partner, C_BELOW_SUMS),
			 program->patch->line_size);
	return true;
}

/* A block that is only read may be a library's. It is enough that the written one gets whole lines. */
static bool part_blocks(struct c_program *program)
{
	const struct pattern *pattern = program->patch->pattern;
	bool are_alike =
		mw_text_equal(pattern->a->object.allocated_at, pattern->b->object.allocated_at);

	if (part_block(program, pattern->a))
		return are_alike || part_block(program, pattern->b) ||
		       (!pattern->b->write && record_in_block(pattern->a) &&
			!program->patch->refusal);
	return !program->patch->refusal && (are_alike || !pattern->b->write) &&
	       change_array(program, c_lengthen_block);
}

static bool align_array(struct c_program *program)
{
	const struct pattern *pattern = program->patch->pattern;
	const struct mw_member *member = holding_member(pattern);
	const struct mw_token *call = allocator_at(c_allocation_site(program, pattern->a));

	if (!member && pattern->a->datum.is_variable)
		return align_variable(program, pattern->a);
	if (mw_type_is_own_record(pattern->type))
		return c_part_objects(program, pattern->type);
	if (!member && mw_token_in(call, "malloc calloc"))
		return c_align_call(program, call, false);
	return change_array(program, c_lengthen_rows);
}

static bool writes_several_elements(const struct mw_patch *patch)
{
	const struct mw_finding_access *a = patch->pattern->a;

	mw_vec_for_each(other, &patch->finding->accesses)
		if (other->tid == a->tid && other->write && other->offset != a->offset &&
		    patch->pattern->type && patch->pattern->type->kind == MW_TYPE_SCALAR)
			return true;
	return false;
}

static bool part_slots(struct c_program *program)
{
	struct mw_patch *patch = program->patch;
	const struct pattern *pattern = patch->pattern;

	if (pattern->thread_index_last &&
	    (change_array(program, c_transpose) || change_array(program, c_spread_columns)))
		return true;
	if (pattern->a->object.storage == MW_STORAGE_STACK &&
	    pattern->count > MAX_STACK_BYTES / patch->line_size)
		return mw_patch_refuse(patch, "the padded array might not fit on the stack");
	mw_patch_start_over(patch);
	if (mw_type_is_own_record(pattern->type))
		return c_part_objects(program, pattern->type);
	if (pattern->type && pattern->type->kind == MW_TYPE_ARRAY)
		return change_array(program, c_lengthen_rows);
	return (writes_several_elements(patch) && !pattern->thread_index_last &&
		change_array(program, c_lengthen_rows)) ||
	       change_array(program, c_wrap_elements);
}

static bool change_layout(struct c_program *program)
{
	switch (program->patch->pattern->shape) {
	case MW_SHAPE_THREAD_SLOTS:
		return part_slots(program);
	case MW_SHAPE_MISALIGNED_ARRAY:
		return align_array(program);
	case MW_SHAPE_SHORT_ROWS:
		return change_array(program, c_lengthen_rows);
	case MW_SHAPE_SEPARATE_ALLOCATIONS:
		return part_blocks(program);
	case MW_SHAPE_SEPARATE_VARIABLES:
		return part_variables(program);
	case MW_SHAPE_READERS_WRITE_LOCK:
		return part_lock_from_data(program);
	default:
		return program->patch->layout && part_fields(program);
	}
}

bool mw_patch_c(struct mw_patch *patch)
{
	const struct mw_location *location = &patch->pattern->a->location;
	const struct mw_source *source = mw_patch_read(patch, location->file);
	struct c_program program = { patch };
	bool good;

	if (!source)
		return false;
	program.anchor = mw_source_line(source, location->line);
	good = change_layout(&program);
	mw_vec_free(&program.files.list);
	return good;
}

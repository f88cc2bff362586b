// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "explain/naming/java.h"
#include "process/java.h"

/*
 * A finding's id comes from the lowest site among its accesses. Code is compiled several times over,
 * and not all of it gets all names, so the better that a site is named, the lower is its number.
 */
enum site_basis {
	SITE_BY_FIELD,
	SITE_BY_LINE,
	SITE_BY_FUNCTION,
	SITE_BY_NOTHING,
};

static uint64_t site_by(enum site_basis basis, uint64_t hash)
{
	return (uint64_t)basis << 62 | hash >> 2;
}

void mw_java_add_frames(struct mw_call_chain *chain, const struct mw_accessor *accessor)
{
	const struct mw_process *process = accessor->process;
	const struct mw_allocation *block = accessor->allocation;
	const struct mw_java_view *view = mw_process_java_view(process, block);
	bool is_of_this_access = view && view->names.ip == accessor->ip && block->start;

	/* Only a recording's catalog asks about an instruction of no thread. */
	if (!is_of_this_access)
		view = mw_process_java_view(
			process, mw_process_java_at(process, accessor->ip, !accessor->tid));
	chain->java_frames = view ? view->names.frames.items : NULL;
	chain->nr_java_frames = view ? view->names.nr_inlined : 0;
	if (is_of_this_access && view->names.tid == (unsigned int)accessor->tid)
		chain->nr_java_frames = view->names.frames.count;
}

/* The innermost frame that is the program's own; failing that, the innermost of all. */
static const struct mw_java_frame *own_frame(const struct mw_call_chain *chain)
{
	for (size_t i = 0; i < chain->nr_java_frames; i++)
		if (!chain->java_frames[i].system)
			return &chain->java_frames[i];
	return chain->java_frames;
}

uint64_t mw_java_function_site(const struct mw_call_chain *chain)
{
	return chain->nr_java_frames ? mw_hash_text(0, own_frame(chain)->function ?: "") : 0;
}

bool mw_java_name_code(const struct mw_call_chain *chain, uint64_t ip, struct mw_location *location)
{
	const struct mw_java_frame *own = own_frame(chain);

	if (!chain->nr_java_frames)
		return false;
	*location = (struct mw_location){
		.function = mw_text_copy(own->function),
		.file = own->line ? mw_text_copy(own->file) : NULL,
		.line = own->file ? own->line : 0,
		.language = MW_LANGUAGE_JAVA,
		.module_offset = ip,
		.via = own > chain->java_frames ? mw_text_copy(own[-1].function) : NULL,
		.site = site_by(own->line ? SITE_BY_LINE : SITE_BY_FUNCTION,
				mw_hash(mw_java_function_site(chain), own->line)),
	};
	if (!own->file)
		location->no_lines =
			mw_strdup("the class has no line numbers; compile it without -g:none");
	else if (!own->line)
		location->no_lines = mw_strdup(
			"the JVM does not record which line this instruction is from; start it with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
	return true;
}

void mw_java_note_nameless(const struct mw_process *process, struct mw_location *location)
{
	if (!process->java ||
	    (location->module && !mw_text_starts_with(location->module, "libjvm.so")))
		return;
	location->language = MW_LANGUAGE_JAVA;
	if (location->module) {
		location->site = site_by(SITE_BY_NOTHING, location->site);
		return;
	}
	location->site = location->function ?
				 site_by(SITE_BY_FUNCTION, mw_hash_text(0, location->function)) :
				 site_by(SITE_BY_NOTHING, 0);
	if (!location->function)
		location->no_lines = mw_format(
			"the JVM's names for this code could not be read; for its methods, run `jcmd %d Compiler.perfmap` while the JVM runs, and watch it again",
			process->pid);
}

bool mw_java_add_callers(struct mw_call_path *path, const struct mw_call_chain *chain,
			 bool with_innermost, size_t end)
{
	for (size_t i = 0; i < chain->nr_java_frames && path->callers.count < end; i++) {
		const struct mw_java_frame *frame = &chain->java_frames[i];

		if (frame->system)
			continue;
		if (with_innermost)
			*mw_vec_push(&path->callers) =
				(struct mw_caller){ mw_text_copy(frame->function),
						    mw_text_copy(frame->file), frame->line };
		with_innermost = true;
	}
	return chain->nr_java_frames;
}

static bool is_java(const struct mw_datum *datum)
{
	return datum->type && datum->type->language == MW_LANGUAGE_JAVA;
}

/* NULL in padding. */
static const struct mw_member *member_of(const struct mw_finding_access *access)
{
	struct mw_path path;

	mw_type_locate(access->datum.type, access->datum.offset, access->size, &path);
	return path.parts->member;
}

static void place(struct mw_finding_access *access, const struct mw_datum *datum, uint64_t size)
{
	const struct mw_member *member;

	access->datum = *datum;
	access->object_offset = datum->offset;
	free(access->object.name);
	access->object = (struct mw_object){
		.storage = datum->is_variable ? MW_STORAGE_GLOBAL : MW_STORAGE_HEAP,
		.name = datum->is_variable ? mw_text_copy(datum->holder) : NULL,
		.size = size,
		.bounded = true,
	};
	member = member_of(access);
	if (member && member->declaration)
		access->location.site =
			site_by(SITE_BY_FIELD,
				mw_hash_text(mw_hash_text(0, datum->type->name), member->name));
}

bool mw_java_name_data(const struct mw_accessor *accessor, struct mw_finding_access *access)
{
	const struct mw_allocation *block = accessor->allocation;
	const struct mw_java_view *view = mw_process_java_view(accessor->process, block);
	uint64_t address = accessor->line_address + accessor->offset;
	const struct mw_java_names *names = view ? &view->names : NULL;

	if (!view || !view->type.members.count || !mw_allocation_holds(block, address))
		return false;
	place(access,
	      &(struct mw_datum){ &view->type, address - block->start,
				  names->is_static ? names->tag : names->holder,
				  .is_variable = names->is_static,
				  .declared.file = names->holder_file },
	      block->size);
	return true;
}

static int worth_of_holder(const struct mw_datum *datum)
{
	return datum->holder ? 1 + !!datum->declared.file * INT16_MAX + (int)strlen(datum->holder) :
			       0;
}

/* Objects move, unlike monitors. So another access tells of this one's only if the same code made both. */
bool mw_java_learn_from(struct mw_finding_access *access, const struct mw_finding_access *other)
{
	struct mw_datum datum = other->datum;

	if (!is_java(&datum))
		return is_java(&access->datum);
	datum.offset += (int)access->offset - (int)other->offset;
	if (datum.offset >= other->object.size)
		return true;
	if (!access->datum.type && !access->object.allocated_at &&
	    (mw_same_source(&access->location, &other->location) ||
	     mw_text_equal(datum.type->members.items->name, MW_JAVA_MONITOR)))
		place(access, &datum, other->object.size);
	else if (is_java(&access->datum) && datum.offset == access->datum.offset &&
		 mw_text_equal(datum.type->name, access->datum.type->name) &&
		 worth_of_holder(&datum) > worth_of_holder(&access->datum))
		access->datum = datum;
	return true;
}

/* Such as "Stats.reads", "Cart.hits.value", "Cart.counts[3]" and "(long[]).length". */
static char *spell_field(const struct mw_datum *datum, const struct mw_member *member)
{
	bool is_bare = !datum->holder && strchr(datum->type->tag, '[');
	char *object = mw_format(is_bare ? "(%s)" : "%s", datum->holder ?: datum->type->tag),
	     *field;

	if (member->name)
		field = mw_format("%s.%s", object, member->name);
	else if (!strcmp(object, MW_JAVA_CARDS))
		field = mw_strdup(object);
	else if (datum->vague)
		field = mw_format("%s[]", object);
	else
		field = mw_format("%s[%" PRIu64 "]", object,
				  (datum->offset - member->offset) / member->type->element->size);
	free(object);
	return field;
}

bool mw_java_name_field(struct mw_finding_access *access)
{
	const struct mw_member *member = is_java(&access->datum) ? member_of(access) : NULL;

	if (!is_java(&access->datum))
		return false;
	access->field = member ? mw_text_defuse(spell_field(&access->datum, member)) : NULL;
	access->object.type = mw_text_copy(access->datum.type->name);
	return true;
}

static bool writes_java(const struct mw_finding_access *access)
{
	return access->write && is_java(&access->datum);
}

/* One line of source can make two writers clash, and also one writer with the readers of an array's length. */
uint64_t mw_java_identify(const struct mw_finding *finding, uint64_t id)
{
	const struct mw_finding_access *first = NULL;
	uint64_t class = UINT64_MAX, site = UINT64_MAX;
	bool has_two_writers = false;

	mw_vec_for_each(access, &finding->accesses) {
		if (!writes_java(access))
			continue;
		first = first ?: access;
		has_two_writers |= access->tid != first->tid;
		class = min(class, mw_hash_text(0, access->datum.type->name));
		site = min(site, access->location.site);
	}
	if (!first)
		return id;
	/* Writes without a name come and go between runs, as an object moves, so they must not count. */
	id = mw_hash_text(site, mw_kind_name(finding->kind));
	return mw_hash(mw_hash(id, class), has_two_writers);
}

bool mw_java_writes_differ(const struct mw_finding *a, const struct mw_finding *b)
{
	bool both_write = false;

	mw_vec_for_each(ours, &a->accesses) {
		mw_vec_for_each(theirs, &b->accesses) {
			if (!writes_java(ours) || !writes_java(theirs))
				continue;
			if (mw_text_equal(ours->datum.type->name, theirs->datum.type->name))
				return false;
			both_write = true;
		}
	}
	return both_write;
}

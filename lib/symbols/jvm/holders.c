// SPDX-License-Identifier: GPL-2.0-only
/*
 * An array, or an object of the JDK's, means little to the program's author without the field that
 * holds it. No object knows who refers to it, so a short search goes outwards from what the thread can
 * reach: its registers and stack, and the static fields of the classes that its code uses.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "symbols/jvm/holders.h"

#define MAX_OBJECTS 512
#define MAX_USED_CLASSES 128
/* Of one array, so many elements are compared with the target, and the first few are looked into. */
#define MAX_ELEMENTS 1024
#define MAX_FOLLOWED_ELEMENTS 64

/* @links has the best link to each address that has been seen; one without an object stands for none. */
struct search {
	struct hotspot *vm;
	struct java_target *target;
	struct java_addresses queue;
	struct mw_table links;
};

static bool is_own(const struct java_link *link)
{
	return link->field && !link->owner->system;
}

/* What a lambda has captured has no name in the source, and a thread does not own what it waits for. */
static int worth_of(const struct java_link *link)
{
	if (!link->object.class || link->object.class->is_hidden ||
	    (link->field && !strcmp(link->owner->name, "java/lang/Thread")))
		return 0;
	return is_own(link) ? 2 : 1;
}

static void reach(struct search *search, uint64_t address, const struct java_link *link)
{
	struct java_link *known = mw_table_get(&search->links, address);

	if (!address)
		return;
	if (!known) {
		mw_table_set(&search->links, address, mw_memdup(link, sizeof(*link)));
		*mw_vec_push(&search->queue.list) = address;
	} else if (worth_of(link) > worth_of(known)) {
		*known = *link;
	}
}

/* Through these, the search would get lost in the JDK's own objects. */
static bool leads_astray(const struct java_field *field)
{
	static const char *const types[] = { "Ljava/lang/String;", "Ljava/lang/Class",
					     "Ljava/lang/ThreadGroup;", "Ljava/lang/invoke/",
					     "Ljava/security/" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (mw_text_starts_with(field->signature, types[i]))
			return true;
	return false;
}

static void follow_fields(struct search *search, const struct java_object *object,
			  const struct java_class *owner)
{
	mw_vec_for_each(field, &owner->fields)
		if (field->is_static == !!object->mirrors &&
		    signature_is_reference(field->signature) && !leads_astray(field))
			reach(search,
			      object_reference_at(search->vm, object->start + field->offset),
			      &(struct java_link){ *object, owner, field });
}

static void follow_elements(struct search *search, const struct java_object *array)
{
	const struct java_class *class = array->class;
	uint64_t length = vm_number(search->vm, array->start + object_header_size(search->vm),
				    sizeof(int32_t));

	for (uint64_t i = 0; i < min(length, MAX_ELEMENTS); i++) {
		uint64_t element = object_reference_at(search->vm, array->start + class->size +
									   i * class->element_size);

		if (i < MAX_FOLLOWED_ELEMENTS || element == search->target->object.start)
			reach(search, element, &(struct java_link){ *array, .index = i });
	}
}

static void follow(struct search *search, const struct java_object *object)
{
	const struct java_class *class = object->class;

	if (object->mirrors && !object->mirrors->system)
		follow_fields(search, object, object->mirrors);
	else if (class->element_size && signature_is_reference(class->name + 1))
		follow_elements(search, object);
	for (; class && !object->mirrors; class = class->super)
		follow_fields(search, object, class);
}

/* Notes the holders that are known so far. Returns whether they reach a field of the program's own. */
static bool trace_back(const struct search *search)
{
	struct java_target *target = search->target;
	uint64_t address = target->object.start;

	for (target->nr_holders = 0; target->nr_holders < MAX_HOLDERS;) {
		const struct java_link *link = mw_table_get(&search->links, address);

		if (!link || !worth_of(link))
			return false;
		target->holders[target->nr_holders++] = *link;
		if (is_own(link))
			return true;
		address = link->object.start;
	}
	/* A way this long, such as along a list, says less than its last step. */
	target->nr_holders = 1;
	return false;
}

static void reach_statics(struct search *search, const struct java_class *class)
{
	struct java_object mirror;

	if (class && !class->system && object_mirror_of(search->vm, class, &mirror))
		follow(search, &mirror);
}

static void reach_used_classes(struct search *search, const struct java_class *class)
{
	struct hotspot *vm = search->vm;
	uint64_t used = vm_get(vm, class->constants, "ConstantPool::_resolved_klasses");

	for (size_t i = 0, count = list_length(vm, used, MAX_USED_CLASSES); i < count; i++)
		reach_statics(search, class_at(vm, list_item(vm, used, i)));
}

void holders_find(struct hotspot *vm, const struct mw_jvm_question *question,
		  const struct java_classes *running, struct java_target *target)
{
	struct search search = { vm, target };
	struct java_addresses near = {};
	struct java_object object;
	struct java_link *link;

	mw_vec_for_each(class, &running->list)
		reach_statics(&search, *class);
	objects_in_reach(vm, question, &near);
	mw_vec_for_each(address, &near.list)
		reach(&search, *address, &(struct java_link){});
	mw_vec_for_each(class, &running->list)
		if (!trace_back(&search))
			reach_used_classes(&search, *class);
	for (size_t i = 0; !trace_back(&search) && i < min(search.queue.list.count, MAX_OBJECTS);
	     i++)
		if (search.queue.list.items[i] != target->object.start &&
		    object_at(vm, search.queue.list.items[i], &object))
			follow(&search, &object);
	mw_table_for_each(link, &search.links)
		free(link);
	mw_table_free(&search.links);
	mw_vec_free(&search.queue.list);
	mw_vec_free(&near.list);
}

char *holders_spell(const struct java_target *target)
{
	const struct java_link *link;
	char *text = NULL, *class;
	size_t length;
	FILE *out;

	if (!target->nr_holders)
		return NULL;
	link = &target->holders[target->nr_holders - 1];
	class = spell_class((link->field ? link->owner : link->object.class)->name, true);
	out = mw_must(open_memstream(&text, &length));
	fprintf(out, link->field ? "%s" : "(%s)", class);
	for (unsigned int i = target->nr_holders; i--;) {
		link = &target->holders[i];
		if (link->field)
			fprintf(out, ".%s", link->field->name);
		else
			fprintf(out, "[%" PRIu64 "]", link->index);
	}
	fclose(out);
	free(class);
	return mw_must(text);
}

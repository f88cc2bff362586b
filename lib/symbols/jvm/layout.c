// SPDX-License-Identifier: GPL-2.0-only
/* From an object to the description that leaves the reader. */
#include "symbols/jvm/holders.h"
#include "symbols/jvm/layout.h"
#include "symbols/jvm/sources.h"

#define WORD sizeof(uint64_t)
/* Fields further from the access are left out. They cannot be on its pair of cache lines. */
#define FIELD_REACH 384

static struct mw_java_part *add_part(struct mw_java_names *names, const char *name,
				     const char *type, uint64_t offset, uint64_t size)
{
	struct mw_java_part *part = mw_vec_push(&names->parts);

	*part = (struct mw_java_part){ mw_strdup(name), mw_strdup(type), NULL, offset, size };
	return part;
}

static struct mw_java_part *add_typed_part(const struct hotspot *vm, struct mw_java_names *names,
					   const char *name, const char *signature, uint64_t offset)
{
	struct mw_java_part *part =
		add_part(names, name, NULL, offset, signature_size(vm, signature));

	part->type = spell_signature(signature, true);
	part->is_reference = signature_is_reference(signature);
	return part;
}

/* NULL unless it is the program's own, and was found. */
static char *found_source(struct hotspot *vm, const struct java_class *class)
{
	const char *path = class->system ? NULL : source_of(vm, class);

	return path && *path == '/' ? mw_strdup(path) : NULL;
}

static void add_fields(struct hotspot *vm, const struct java_class *class, uint64_t offset,
		       struct mw_java_names *names)
{
	mw_vec_for_each(field, &class->fields) {
		struct mw_java_part *part;

		if (field->is_static != names->is_static ||
		    mw_distance(field->offset, offset) > FIELD_REACH)
			continue;
		part = add_typed_part(vm, names, field->name, field->signature, field->offset);
		part->is_volatile = field->is_volatile;
		part->is_own = !class->system;
		part->file = found_source(vm, class);
	}
}

static int by_offset(const void *left, const void *right)
{
	const struct mw_java_part *a = left, *b = right;

	return mw_compare(a->offset, b->offset);
}

static void add_parts(struct hotspot *vm, const struct java_object *object, uint64_t offset,
		      struct mw_java_names *names)
{
	const struct java_class *class = object->class;
	unsigned int header_size = object_header_size(vm);

	add_part(names, MW_JAVA_HEADER, "header", 0, WORD);
	if (header_size > WORD)
		add_part(names, MW_JAVA_CLASS_WORD, "class pointer", WORD, header_size - WORD);
	if (class->element_size) {
		add_part(names, "length", "int", header_size, sizeof(int32_t));
		add_typed_part(vm, names, NULL, class->name + 1, class->size)->count =
			vm_number(vm, object->start + header_size, sizeof(int32_t));
	} else if (object->mirrors) {
		add_fields(vm, object->mirrors, offset, names);
	} else {
		for (; class; class = class->super)
			add_fields(vm, class, offset, names);
	}
	mw_vec_sort(&names->parts, by_offset);
}

void layout_describe(struct hotspot *vm, const struct java_target *target, uint64_t address,
		     struct mw_java_names *names)
{
	const struct java_class *class = target->object.mirrors ?: target->object.class;
	const struct java_link *root = target->holders + mw_since(target->nr_holders, 1);

	if (target->part == PART_CARD) {
		names->type = mw_strdup(vm->marks_cards_conditionally ? MW_JAVA_CONDITIONAL_CARDS :
									MW_JAVA_CARDS);
		names->tag = mw_strdup(MW_JAVA_CARDS);
		names->system = true;
		add_part(names, NULL, "byte", 0, 1)->count = target->size;
		return;
	}
	names->type = spell_class(class->name, false);
	names->tag = spell_class(class->name, true);
	names->file = found_source(vm, class);
	names->system = class->system || target->part >= PART_MONITOR;
	names->holder = holders_spell(target);
	names->holder_file =
		target->nr_holders && root->field ? found_source(vm, root->owner) : NULL;
	names->is_static = target->object.mirrors && target->part < PART_MONITOR;
	if (target->part == PART_MONITOR)
		add_part(names, MW_JAVA_MONITOR, "monitor", 0, target->size);
	else if (target->part == PART_SUPER_CACHE)
		add_part(names, MW_JAVA_SUPER_CACHE, "class pointer", 0, target->size);
	else
		add_parts(vm, &target->object, address - target->start, names);
}

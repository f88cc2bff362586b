// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "symbols/jvm/fit.h"

/* The access is a read, and the call is one that only reads. */
#define BONUS_GETTER 1

const struct java_class *involved_class(const struct java_use *use, const char *name)
{
	const struct java_target *target = use->target;

	for (unsigned int i = 0; i <= target->nr_holders; i++) {
		const struct java_class *class =
			(i ? &target->holders[i - 1].object : &target->object)->class;

		if (class && class_is_a(use->vm, class, name))
			return class;
	}
	return NULL;
}

static bool is_getter(const char *name)
{
	return (mw_text_starts_with(name, "get") && !mw_text_starts_with(name, "getAnd")) ||
	       !strcmp(name, "sum") || !strcmp(name, "length") || !strcmp(name, "size") ||
	       !strcmp(name, "longValue") || !strcmp(name, "intValue") || !strcmp(name, "toString");
}

/* Through these, a program reaches fields and elements that its bytecode does not name. */
static bool is_handle(const char *class)
{
	return !strcmp(class, "java/lang/invoke/VarHandle") || strstr(class, "/misc/Unsafe") ||
	       strstr(class, "FieldUpdater");
}

static bool is_of_lock(const char *class)
{
	return mw_text_starts_with(class, "java/util/concurrent/locks/");
}

/* A lock is taken by an atomic write to its state, and an exclusive one is released by a plain one. */
static bool is_release(const struct java_use *use)
{
	return use->question->write && !use->question->atomic && use->target->field &&
	       !strcmp(use->target->field->name, "state");
}

static unsigned int fit_of_call(const struct java_use *use, const char *class, const char *name)
{
	const struct java_target *target = use->target;
	const struct java_class *object = target->object.class;
	unsigned int bonus = is_getter(name) ? BONUS_GETTER : 0;
	bool is_wrapped = target->part == PART_FIELD ?
				  target->owner->system :
				  target->nr_holders && target->holders->field &&
					  target->holders->owner->system;

	if (!object || !name_is_system(class) || *name == '<' ||
	    !strcmp(class, "java/lang/Object") || (bonus && use->question->write) ||
	    target->part >= PART_MONITOR)
		return FITS_NOT;
	if (target->part == PART_LENGTH)
		bonus = 0;
	if (is_handle(class) && !is_wrapped)
		return (use->question->atomic ? FITS_BY_TYPE : FITS_LOOSELY) + bonus;
	if (!is_wrapped)
		return FITS_NOT;
	/* It only hands out the lock for reading or writing. */
	if (strstr(class, "ReadWriteLock") && !strchr(class, '$'))
		return FITS_NOT;
	/* What else is done to a lock's object is counted with taking it. */
	if (is_of_lock(class) && is_of_lock(object->name))
		return FITS_BY_TYPE +
		       (is_release(use) == !strncmp(name, "unlock", strlen("unlock")));
	return involved_class(use, class) ? FITS_BY_TYPE + bonus : FITS_NOT;
}

static bool is_to_element(const struct java_target *target, const struct java_step *step)
{
	const char *element = target->object.class->name + 1;

	return step->action == ACTION_ELEMENT &&
	       step->element == (signature_is_reference(element) ? 'L' :
				 *element == 'Z'		 ? 'B' :
								   *element);
}

static bool stores_reference(struct hotspot *vm, const struct java_step *step)
{
	char signature[MAX_SYMBOL];

	return step->writes &&
	       (step->action == ACTION_ELEMENT ?
			step->element == 'L' :
			signature_is_reference(symbol_text(vm, step->signature, signature)));
}

unsigned int fit_of(const struct java_use *use, const struct java_step *step, const char *class,
		    const char *name)
{
	const struct java_target *target = use->target;
	bool is_alike = step->writes == use->question->write && !use->question->atomic;

	if (step->action == ACTION_CALL)
		return fit_of_call(use, class, name);
	switch (target->part) {
	case PART_FIELD:
		return step->action == ACTION_FIELD && is_alike &&
				       !strcmp(name, target->field->name) &&
				       (target->object.mirrors ||
					class_is_a(use->vm, target->object.class, class)) ?
			       FITS_BY_NAME :
			       FITS_NOT;
	case PART_ELEMENT:
		return is_alike && is_to_element(target, step) ? FITS_BY_TYPE : FITS_NOT;
	case PART_LENGTH:
		return step->action == ACTION_LENGTH || is_to_element(target, step) ? FITS_BY_TYPE :
										      FITS_NOT;
	case PART_HEADER:
	case PART_MONITOR:
		return step->action == ACTION_MONITOR ? FITS_BY_TYPE : FITS_NOT;
	case PART_CARD:
		return stores_reference(use->vm, step) ? FITS_BY_TYPE : FITS_NOT;
	case PART_SUPER_CACHE:
		return step->action == ACTION_TYPE_CHECK ? FITS_BY_TYPE : FITS_NOT;
	default:
		return FITS_NOT;
	}
}

bool names_holder(const struct java_use *use, const struct java_step *step, const char *name)
{
	const struct java_target *target = use->target;
	const struct java_field *holder =
		target->nr_holders ? target->holders[target->nr_holders - 1].field : NULL;
	char signature[MAX_SYMBOL];

	if (step->action != ACTION_FIELD || step->writes)
		return false;
	if (holder)
		return !strcmp(name, holder->name);
	symbol_text(use->vm, step->signature, signature);
	return target->field && strcasestr(name, target->field->name) &&
	       (strstr(signature, "/VarHandle;") || strstr(signature, "FieldUpdater;"));
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* The objects in a JVM's heap, and which of them an access is to. */
#ifndef MW_SYMBOLS_JVM_OBJECTS_H
#define MW_SYMBOLS_JVM_OBJECTS_H

#include "symbols/jvm/classes.h"
#include "symbols/jvm/jvm.h"

#define MAX_HOLDERS 5

/* If it is a java.lang.Class, it holds the static fields of the class that it @mirrors. */
struct java_object {
	uint64_t start;
	uint64_t size;
	const struct java_class *class;
	const struct java_class *mirrors;
};

/* @object refers to the next one: by the @field that @owner declares, or else as its element @index. */
struct java_link {
	struct java_object object;
	const struct java_class *owner;
	const struct java_field *field;
	uint64_t index;
};

enum java_part {
	PART_UNKNOWN,
	PART_FIELD,
	PART_ELEMENT,
	PART_LENGTH,
	PART_HEADER,
	PART_CLASS_WORD,
	/* The rest are outside the heap. */
	PART_MONITOR,
	PART_CARD,
	PART_SUPER_CACHE,
};

/**
 * struct java_target - what an access is to
 * @start: with @size, the bounds of the object, or of the JVM's own structure
 * @object: for a monitor, the one that it locks; for a super cache, only its class is set
 * @field: and the @owner that declares it
 * @holders: the nearest first. The last is a field of the program's own, if any was found.
 */
struct java_target {
	enum java_part part;
	uint64_t start;
	uint64_t size;
	struct java_object object;
	const struct java_field *field;
	const struct java_class *owner;
	struct java_link holders[MAX_HOLDERS];
	unsigned int nr_holders;
};

/* False unless an object starts at @address, which may be any number. */
bool object_at(struct hotspot *vm, uint64_t address, struct java_object *object);
bool object_mirror_of(struct hotspot *vm, const struct java_class *class,
		      struct java_object *mirror);
/* The address that is stored in the field or element at @address. */
uint64_t object_reference_at(struct hotspot *vm, uint64_t address);
/* The size of the header, in an array up to its length. */
unsigned int object_header_size(const struct hotspot *vm);

struct java_addresses {
	MW_DECLARE_VEC(uint64_t) list;
};

/* Appends each address in the heap that the thread's registers and stack may stand for. */
void objects_in_reach(struct hotspot *vm, const struct mw_jvm_question *question,
		      struct java_addresses *addresses);

/* These leave @target alone if they find nothing. Neither looks for holders. */
void target_in_heap(struct hotspot *vm, const struct mw_jvm_question *question,
		    struct java_target *target);
void target_in_runtime(struct hotspot *vm, uint64_t address, struct java_target *target);

#endif

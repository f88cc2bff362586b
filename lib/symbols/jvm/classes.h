/* SPDX-License-Identifier: GPL-2.0-only */
/* A JVM's classes and their fields. */
#ifndef MW_SYMBOLS_JVM_CLASSES_H
#define MW_SYMBOLS_JVM_CLASSES_H

#include "symbols/jvm/vm.h"

/* No text in a class is read beyond this. */
#define MAX_SYMBOL 512

/* @signature is such as "J" or "[Ljava/lang/String;". */
struct java_field {
	char *name;
	char *signature;
	uint32_t offset;
	bool is_static;
	bool is_volatile;
};

/**
 * struct java_class - a class of objects or of arrays
 * @identity: tells it from a later class at the same address
 * @name: as the JVM has it: "com/shop/Cart$Stats", or "[J"
 * @size: of an object; for an array, of what comes before the elements
 * @element_size: 0 unless it is of arrays
 * @system: it is the JDK's or a language's, or the JVM has made it up
 * @is_hidden: the JVM has made it up, as for a lambda
 * @fields: those that it declares itself
 */
struct java_class {
	uint64_t address;
	uint64_t identity;
	char *name;
	const struct java_class *super;
	uint64_t constants;
	uint64_t size;
	unsigned int element_size;
	bool system;
	bool is_hidden;
	MW_DECLARE_VEC(struct java_field) fields;
};

/* NULL unless a class is at @address, which may be any number. It lasts until classes_trim(). */
const struct java_class *class_at(struct hotspot *vm, uint64_t address);
/* Forgets them all if they have become too many. */
void classes_trim(struct hotspot *vm);

/* Whether @class has that @name, or extends or implements a type that has. */
bool class_is_a(struct hotspot *vm, const struct java_class *class, const char *name);
/* The field that covers @offset, or NULL. Sets @owner to the class that declares it. */
const struct java_field *class_field_at(const struct hotspot *vm, const struct java_class *class,
					uint64_t offset, bool is_static,
					const struct java_class **owner);
bool name_is_system(const char *class_name);

static inline bool signature_is_reference(const char *signature)
{
	return *signature == 'L' || *signature == '[';
}

unsigned int signature_size(const struct hotspot *vm, const char *signature);

/* As the source spells them, for the caller to free. @briefly leaves out packages and outer classes. */
char *spell_class(const char *name, bool briefly);
char *spell_signature(const char *signature, bool briefly);

/* Gives @name, with dots in place of its slashes, as a stack trace has it. */
char *dotted(char *name);

char *symbol_text(struct hotspot *vm, uint64_t symbol, char text[MAX_SYMBOL]);
/* An entry of a constant pool; 0 if it has none at @index. */
uint64_t constant_at(struct hotspot *vm, uint64_t constants, uint64_t index);
/* The number of items, up to @most, in one of HotSpot's arrays of pointers; and one of them. */
size_t list_length(struct hotspot *vm, uint64_t list, size_t most);
uint64_t list_item(struct hotspot *vm, uint64_t list, size_t index);

#endif

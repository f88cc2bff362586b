/* SPDX-License-Identifier: GPL-2.0-only */
/* A JVM's methods: their names, their source lines and their bytecode. */
#ifndef MW_SYMBOLS_JVM_METHODS_H
#define MW_SYMBOLS_JVM_METHODS_H

#include "symbols/jvm/classes.h"

/* @body is HotSpot's ConstMethod, which the @code_size bytes at @code follow. */
struct java_method {
	uint64_t address;
	const struct java_class *class;
	uint64_t body;
	uint64_t constants;
	uint64_t code;
	unsigned int code_size;
};

/* False unless a method is at @address, which may be any number. */
bool method_at(struct hotspot *vm, uint64_t address, struct java_method *method);
char *method_name(struct hotspot *vm, const struct java_method *method, char name[MAX_SYMBOL]);
bool method_is_synchronized(struct hotspot *vm, const struct java_method *method);
/* The source line of the bytecode at @index, or 0 if the class does not tell. */
unsigned int method_line(struct hotspot *vm, const struct java_method *method, int index);

enum java_action {
	ACTION_OTHER,
	ACTION_FIELD,
	ACTION_ELEMENT,
	ACTION_LENGTH,
	ACTION_MONITOR,
	ACTION_CALL,
	ACTION_TYPE_CHECK,
	ACTION_JUMP,
};

/**
 * struct java_step - one bytecode
 * @index: in its method; the next is @size bytes on
 * @target: the index that a jump goes to
 * @element: the first letter of the signature of an element; 'L' for any reference, and 'B' for booleans too
 * @class: the index of a field's or method's class in the constant pool
 * @name: with @signature, the symbols of that field or method
 */
struct java_step {
	unsigned int index;
	unsigned int size;
	enum java_action action;
	int target;
	bool writes;
	char element;
	uint32_t class;
	uint64_t name;
	uint64_t signature;
};

/* Goes on to the next bytecode, or from a zeroed @step to the first. False at the end. */
bool method_step(struct hotspot *vm, const struct java_method *method, struct java_step *step);
char *step_class_name(struct hotspot *vm, const struct java_method *method,
		      const struct java_step *step, char name[MAX_SYMBOL]);
/* NULL if the JVM has not needed that class yet. */
const struct java_class *step_class(struct hotspot *vm, const struct java_method *method,
				    const struct java_step *step);
/* The method that the call at @step runs for an object of @class. */
bool step_callee(struct hotspot *vm, const struct java_step *step, const struct java_class *class,
		 struct java_method *callee);

#endif

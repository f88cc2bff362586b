/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a running JVM calls the code and the data of one access. The reader writes this as JSON, and
 * recordings store that text, so its keys must keep their meaning.
 */
#ifndef MW_SYMBOLS_JVM_NAMES_H
#define MW_SYMBOLS_JVM_NAMES_H

#include "base/vec.h"

#define MW_JAVA_MAX_TEXT 60000

/* The parts of an object that are no fields. No field can have such a name in Java's source. */
#define MW_JAVA_HEADER "<header>"
#define MW_JAVA_CLASS_WORD "<class>"
#define MW_JAVA_MONITOR "<monitor>"
#define MW_JAVA_SUPER_CACHE "<secondary super cache>"
/* The types of a card table: one that every store of a reference writes to, and one that is read first. */
#define MW_JAVA_CARDS "card table"
#define MW_JAVA_CONDITIONAL_CARDS "conditional card table"

/* @line is 0 if it is not sure. @file is relative if the source was not found. */
struct mw_java_frame {
	char *function;
	char *file;
	unsigned int line;
	bool system;
};

/**
 * struct mw_java_part - a field, a word of the header, or all elements of an array
 * @name: NULL for the elements
 * @type: as in the source, of one element
 * @file: the source of the class that declares the field, if that is the program's own and was found
 * @size: of one element
 * @is_own: a class of the program declares it
 */
struct mw_java_part {
	char *name;
	char *type;
	char *file;
	uint64_t offset;
	uint64_t size;
	uint64_t count;
	bool is_reference;
	bool is_volatile;
	bool is_own;
};

/**
 * struct mw_java_names - all text is owned
 * @frames: innermost first. The first @nr_inlined are the same in every thread that runs the
 *	    instruction at @ip, and the rest are from the stack of the thread @tid.
 * @type: the object's class, such as "com.shop.Cart.Stats" or "long[]"; NULL if there is no object
 * @tag: the same without package and outer class
 * @holder: how the program reaches an array or a library's object, such as "Cart.counts"; or NULL
 * @holder_file: the source of the class with which @holder starts, if that is the program's own
 * @is_static: the parts are the static fields of @type
 */
struct mw_java_names {
	uint64_t ip;
	unsigned int tid;
	MW_DECLARE_VEC(struct mw_java_frame) frames;
	unsigned int nr_inlined;
	char *type;
	char *tag;
	char *file;
	char *holder;
	char *holder_file;
	bool system;
	bool is_static;
	MW_DECLARE_VEC(struct mw_java_part) parts;
};

/* For the caller to free. */
char *mw_java_names_write(struct mw_java_names *names);
/* @text is untrusted, and what is taken from it is defused. @names is left empty if it makes no sense. */
void mw_java_names_read(struct mw_java_names *names, const char *text);
void mw_java_names_uninit(struct mw_java_names *names);

#endif

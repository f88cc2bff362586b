/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a bytecode can be the one that makes an access. */
#ifndef MW_SYMBOLS_JVM_FIT_H
#define MW_SYMBOLS_JVM_FIT_H

#include "symbols/jvm/methods.h"
#include "symbols/jvm/objects.h"

/* How well a bytecode fits the access. The gaps leave room for bonuses. */
enum {
	FITS_NOT,
	/* It calls a library that may access anything. */
	FITS_LOOSELY = 32,
	FITS_BY_TYPE = 64,
	FITS_BY_NAME = 128,
};

struct java_use {
	struct hotspot *vm;
	const struct mw_jvm_question *question;
	const struct java_target *target;
};

/* The class of the accessed object, or of one of its holders, that is a @name. NULL if none is. */
const struct java_class *involved_class(const struct java_use *use, const char *name);
/* @class and @name are those of the field or method that @step refers to. */
unsigned int fit_of(const struct java_use *use, const struct java_step *step, const char *class,
		    const char *name);
/* A field's handle is mostly named after it: HEAD or HEAD_UPDATER for head. */
bool names_holder(const struct java_use *use, const struct java_step *step, const char *name);

#endif

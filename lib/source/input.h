/* SPDX-License-Identifier: GPL-2.0-only */
/* A file or a pipe whose first bytes have been read, to tell its format. */
#ifndef MW_SOURCE_INPUT_H
#define MW_SOURCE_INPUT_H

#include "base/util.h"

/* @head has @size bytes, and zeroes after them. */
struct mw_input {
	int fd;
	size_t size;
	char head[16 + 1];
};

/* Reads the first bytes. It ignores an error, which the next reader of @fd will meet again. */
void mw_input_init(struct mw_input *input, int fd);
/* Whether it can be opened again by its name, unlike standard input or a pipe. */
bool mw_input_has_path(const struct mw_input *input);

#endif

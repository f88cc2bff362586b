/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the report goes. A file is opened early, to fail early, but emptied only when written. */
#ifndef MEMWATCHCTL_OUTPUT_H
#define MEMWATCHCTL_OUTPUT_H

#include <stdio.h>

#include "options.h"
#include "recording/database.h"

#define CLEAR_LINE "\033[K"

/* @created: the file is ours to remove if no report comes. */
struct output {
	FILE *stream;
	const char *path;
	bool created;
};

/* @path is NULL for standard output. The two that can fail say why, and return false. */
bool output_open(struct output *output, const char *path);
FILE *output_begin(struct output *output);
/* Begins, and writes @json, which it takes over. */
void output_json(struct output *output, struct json_object *json);
bool output_finish(struct output *output);
/* Does nothing after output_finish(). */
void output_abandon(struct output *output);

/* Writes and finishes the report, and returns the exit status. @db may be NULL. */
int output_deliver(struct output *output, struct json_object *report, sqlite3 *db,
		   const struct options *options);

bool output_wants_colour(const struct output *output);
bool is_capable_terminal(FILE *stream);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Shorthands for json-c. A NULL text or value is JSON's null. */
#ifndef MW_BASE_JSON_H
#define MW_BASE_JSON_H

#include <json-c/json.h>

#include "base/error.h"

#define MW_JSON_MAX_MIB 64
#define MW_JSON_MAX_DEPTH 32

struct json_object *mw_json_new(void);
/* To four decimal places. NAN gives null. */
struct json_object *mw_json_new_number(double number);

/* Takes over @value. */
void mw_json_put(struct json_object *parent, const char *key, struct json_object *value);
void mw_json_put_null(struct json_object *parent, const char *key);
void mw_json_put_text(struct json_object *parent, const char *key, const char *text);
void mw_json_put_count(struct json_object *parent, const char *key, uint64_t count);
void mw_json_put_count_if(struct json_object *parent, const char *key, bool known, uint64_t count);
/* As a string in hexadecimal: JSON readers lose the low bits of large numbers. */
void mw_json_put_id(struct json_object *parent, const char *key, uint64_t id);
void mw_json_put_flag(struct json_object *parent, const char *key, bool flag);
void mw_json_put_number(struct json_object *parent, const char *key, double number);
/* For text that a target chose; see mw_text_defuse(). */
void mw_json_put_defused(struct json_object *parent, const char *key, const char *text);
/* Shares one member of @from. It is null if @from lacks it. */
void mw_json_copy(struct json_object *parent, struct json_object *from, const char *key);
/* Shares the members of the object @from. */
void mw_json_put_all(struct json_object *parent, struct json_object *from);

/* These give the new, empty member. */
struct json_object *mw_json_put_object(struct json_object *parent, const char *key);
struct json_object *mw_json_put_array(struct json_object *parent, const char *key);
struct json_object *mw_json_append_object(struct json_object *array);
void mw_json_append_text(struct json_object *array, const char *text);

/* These take any @parent, and give NULL or 0 for a member that is absent or of another type. */
struct json_object *mw_json_member(struct json_object *parent, const char *key,
				   enum json_type type);
struct json_object *mw_json_object(struct json_object *parent, const char *key);
const char *mw_json_text(struct json_object *parent, const char *key);
uint64_t mw_json_count(struct json_object *parent, const char *key);
double mw_json_number(struct json_object *parent, const char *key);
bool mw_json_flag(struct json_object *parent, const char *key);
bool mw_json_has(struct json_object *parent, const char *key);
/* Of an array. NULL past the end, or if that item is not an object. */
struct json_object *mw_json_item(struct json_object *parent, const char *key, size_t index);

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define mw_json_for_each_from(item, parent, key, index)                 \
	for (__auto_type item = mw_json_item(parent, key, index); item; \
	     item = mw_json_item(parent, key, ++(index)))
#define mw_json_for_each(item, parent, key)                                          \
	for (size_t item##_index = 0, item##_more = 1; item##_more; item##_more = 0) \
		mw_json_for_each_from(item, parent, key, item##_index)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Applies mw_text_defuse() to every string in @json, but keeps the newlines of members named "code". */
void mw_json_defuse(struct json_object *json);

/* Reads an object that a user saved, and defuses it. @why does not name the file. */
int mw_json_load(const char *path, struct json_object **json, struct mw_error *why);
/* The same, where @head has been read from @fd already. */
int mw_json_read(int fd, const void *head, size_t head_size, struct json_object **json,
		 struct mw_error *why);
/* NULL unless @text is one whole object. */
struct json_object *mw_json_parse(const char *text);
/* On one line. The text lives as long as @object, or until the next call on it. */
const char *mw_json_line(struct json_object *object);
const char *mw_json_pretty(struct json_object *object);

#endif

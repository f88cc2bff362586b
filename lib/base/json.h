/* SPDX-License-Identifier: GPL-2.0-only */
/* Shorthands for json-c. A NULL text or value is JSON's null. */
#ifndef MW_BASE_JSON_H
#define MW_BASE_JSON_H

#include <json-c/json.h>

#include "base/util.h"

struct json_object *mw_json_new(void);

/* Takes over @value. */
void mw_json_put(struct json_object *parent, const char *key, struct json_object *value);
void mw_json_put_null(struct json_object *parent, const char *key);
void mw_json_put_text(struct json_object *parent, const char *key, const char *text);
void mw_json_put_count(struct json_object *parent, const char *key, uint64_t count);
void mw_json_put_count_if(struct json_object *parent, const char *key, bool known, uint64_t count);
void mw_json_put_flag(struct json_object *parent, const char *key, bool flag);
/* To four decimal places. */
void mw_json_put_number(struct json_object *parent, const char *key, double number);
/* For text that a target chose; see mw_text_defuse(). */
void mw_json_put_defused(struct json_object *parent, const char *key, const char *text);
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
const char *mw_json_text(struct json_object *parent, const char *key);
uint64_t mw_json_count(struct json_object *parent, const char *key);
double mw_json_number(struct json_object *parent, const char *key);
bool mw_json_flag(struct json_object *parent, const char *key);
/* NULL past the end, or if that item is not an object. */
struct json_object *mw_json_item(struct json_object *parent, const char *key, size_t index);

/* NULL unless @text is one whole object. */
struct json_object *mw_json_parse(const char *text);
/* On one line. The text lives as long as @object, or until the next call on it. */
const char *mw_json_line(struct json_object *object);
const char *mw_json_pretty(struct json_object *object);

#endif

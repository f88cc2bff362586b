// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

struct json_object *mw_json_new(void)
{
	return mw_must(json_object_new_object());
}

void mw_json_put(struct json_object *parent, const char *key, struct json_object *value)
{
	json_object_object_add(parent, key, value);
}

void mw_json_put_null(struct json_object *parent, const char *key)
{
	mw_json_put(parent, key, NULL);
}

void mw_json_put_text(struct json_object *parent, const char *key, const char *text)
{
	mw_json_put(parent, key, text ? json_object_new_string(text) : NULL);
}

void mw_json_put_count(struct json_object *parent, const char *key, uint64_t count)
{
	mw_json_put(parent, key, json_object_new_uint64(count));
}

void mw_json_put_count_if(struct json_object *parent, const char *key, bool known, uint64_t count)
{
	mw_json_put(parent, key, known ? json_object_new_uint64(count) : NULL);
}

void mw_json_put_flag(struct json_object *parent, const char *key, bool flag)
{
	mw_json_put(parent, key, json_object_new_boolean(flag));
}

void mw_json_put_number(struct json_object *parent, const char *key, double number)
{
	char text[32];

	snprintf(text, sizeof(text), "%.4f", number);
	mw_json_put(parent, key, json_object_new_double_s(number, text));
}

void mw_json_put_defused(struct json_object *parent, const char *key, const char *text)
{
	char *safe = mw_text_copy(text);

	mw_json_put_text(parent, key, safe);
	free(safe);
}

void mw_json_put_all(struct json_object *parent, struct json_object *from)
{
	json_object_object_foreach(from, key, value)
		mw_json_put(parent, key, json_object_get(value));
}

struct json_object *mw_json_put_object(struct json_object *parent, const char *key)
{
	struct json_object *object = mw_json_new();

	mw_json_put(parent, key, object);
	return object;
}

struct json_object *mw_json_put_array(struct json_object *parent, const char *key)
{
	struct json_object *array = mw_must(json_object_new_array());

	mw_json_put(parent, key, array);
	return array;
}

struct json_object *mw_json_append_object(struct json_object *array)
{
	struct json_object *object = mw_json_new();

	json_object_array_add(array, object);
	return object;
}

void mw_json_append_text(struct json_object *array, const char *text)
{
	json_object_array_add(array, json_object_new_string(text));
}

struct json_object *mw_json_member(struct json_object *parent, const char *key, enum json_type type)
{
	struct json_object *member = json_object_object_get(parent, key);

	return json_object_is_type(member, type) ? member : NULL;
}

const char *mw_json_text(struct json_object *parent, const char *key)
{
	return json_object_get_string(mw_json_member(parent, key, json_type_string));
}

uint64_t mw_json_count(struct json_object *parent, const char *key)
{
	return json_object_get_uint64(mw_json_member(parent, key, json_type_int));
}

double mw_json_number(struct json_object *parent, const char *key)
{
	return json_object_get_double(mw_json_member(parent, key, json_type_double) ?:
					      mw_json_member(parent, key, json_type_int));
}

bool mw_json_flag(struct json_object *parent, const char *key)
{
	return json_object_get_boolean(mw_json_member(parent, key, json_type_boolean));
}

struct json_object *mw_json_item(struct json_object *parent, const char *key, size_t index)
{
	struct json_object *array = mw_json_member(parent, key, json_type_array);
	struct json_object *item = array ? json_object_array_get_idx(array, index) : NULL;

	return json_object_is_type(item, json_type_object) ? item : NULL;
}

struct json_object *mw_json_parse(const char *text)
{
	struct json_tokener *tokener = mw_must(json_tokener_new());
	struct json_object *parsed;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	parsed = json_tokener_parse_ex(tokener, text, -1);
	json_tokener_free(tokener);
	if (json_object_is_type(parsed, json_type_object))
		return parsed;
	json_object_put(parsed);
	return NULL;
}

const char *mw_json_line(struct json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *mw_json_pretty(struct json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY |
							      JSON_C_TO_STRING_SPACED |
							      JSON_C_TO_STRING_NOSLASHESCAPE);
}

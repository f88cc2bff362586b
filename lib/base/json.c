// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#define BLANKS " \t\n"
/* json-c takes most of a kilobyte for "{}", so the size alone would not bound the memory. */
#define MAX_CONTAINERS 500000
#define MAX_VALUES 4000000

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

void mw_json_put_id(struct json_object *parent, const char *key, uint64_t id)
{
	char text[24];

	snprintf(text, sizeof(text), "%016" PRIx64, id);
	mw_json_put_text(parent, key, text);
}

void mw_json_put_flag(struct json_object *parent, const char *key, bool flag)
{
	mw_json_put(parent, key, json_object_new_boolean(flag));
}

struct json_object *mw_json_new_number(double number)
{
	char text[32];

	/* As rounded, so that reading it here or from a file gives the same. */
	snprintf(text, sizeof(text), fabs(number) < 1e20 ? "%.4f" : "%.4e", number);
	return isfinite(number) ? json_object_new_double_s(strtod(text, NULL), text) : NULL;
}

void mw_json_put_number(struct json_object *parent, const char *key, double number)
{
	mw_json_put(parent, key, mw_json_new_number(number));
}

void mw_json_put_defused(struct json_object *parent, const char *key, const char *text)
{
	char *safe = mw_text_copy(text);

	mw_json_put_text(parent, key, safe);
	free(safe);
}

void mw_json_copy(struct json_object *parent, struct json_object *from, const char *key)
{
	mw_json_put(parent, key, json_object_get(json_object_object_get(from, key)));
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

struct json_object *mw_json_object(struct json_object *parent, const char *key)
{
	return mw_json_member(parent, key, json_type_object);
}

const char *mw_json_text(struct json_object *parent, const char *key)
{
	return json_object_get_string(mw_json_member(parent, key, json_type_string));
}

uint64_t mw_json_count(struct json_object *parent, const char *key)
{
	struct json_object *integer = mw_json_member(parent, key, json_type_int);
	double number = mw_json_number(parent, key);

	/* Other programs may write a whole number as 64.0 or 2.5e10. */
	if (!integer && number >= 0 && number < 0x1p64 && number == trunc(number))
		return (uint64_t)number;
	return json_object_get_uint64(integer);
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

bool mw_json_has(struct json_object *parent, const char *key)
{
	return json_object_object_get(parent, key);
}

struct json_object *mw_json_item(struct json_object *parent, const char *key, size_t index)
{
	struct json_object *array = mw_json_member(parent, key, json_type_array);
	struct json_object *item = array ? json_object_array_get_idx(array, index) : NULL;

	return json_object_is_type(item, json_type_object) ? item : NULL;
}

static void defuse_string(struct json_object *string, char *(*defuse)(char *text))
{
	char *text = defuse(mw_strdup(json_object_get_string(string)));

	json_object_set_string(string, text);
	free(text);
}

void mw_json_defuse(struct json_object *json)
{
	if (json_object_is_type(json, json_type_string))
		defuse_string(json, mw_text_defuse);
	if (json_object_is_type(json, json_type_array))
		for (size_t i = 0; i < json_object_array_length(json); i++)
			mw_json_defuse(json_object_array_get_idx(json, i));
	if (!json_object_is_type(json, json_type_object))
		return;
	json_object_object_foreach(json, key, value) {
		if ((!strcmp(key, "code") || !strcmp(key, "patch")) &&
		    json_object_is_type(value, json_type_string))
			defuse_string(value, mw_text_defuse_lines);
		else
			mw_json_defuse(value);
	}
}

static int check_counts(const char *text, struct mw_error *why)
{
	size_t nr_containers = 0, nr_values = 1;

	for (bool quoted = false; *text; text++) {
		if (*text == '\\' && text[1])
			text++;
		else if (*text == '"')
			quoted = !quoted;
		else if (!quoted && (*text == '{' || *text == '['))
			nr_containers++;
		else if (!quoted && *text == ',')
			nr_values++;
	}
	if (nr_containers > MAX_CONTAINERS || nr_values > MAX_VALUES)
		return mw_fail(
			why, -E2BIG,
			"it has more than %d objects and arrays, or %d values; name a smaller file",
			MAX_CONTAINERS, MAX_VALUES);
	return 0;
}

static const char *describe_fault(const char *text, const char *at, enum json_tokener_error fault)
{
	const char *before = at;

	while (before > text && strchr(BLANKS, before[-1]))
		before--;
	if (fault == json_tokener_error_parse_eof)
		return before == text ? "it is empty" : "it is cut short";
	if (*at == '/' || *at == '#')
		return "JSON has no comments";
	if (before == text)
		return "other text comes before the JSON";
	if (before[-1] == ',' && (*at == '}' || *at == ']'))
		return "a comma comes before a closing bracket";
	return json_tokener_error_desc(fault);
}

static void explain(const char *text, struct json_tokener *tokener, struct mw_error *why)
{
	enum json_tokener_error fault = json_tokener_get_error(tokener);
	const char *at = text + strnlen(text, json_tokener_get_parse_end(tokener)), *start = text;
	unsigned int line = 1;

	for (const char *end; (end = memchr(start, '\n', at - start)); line++)
		start = end + 1;
	start += strspn(start, " \t");
	if (fault == json_tokener_success)
		mw_fail(why, -EINVAL, "it is JSON, but not a JSON object; name another file");
	else if (fault == json_tokener_error_depth)
		mw_fail(why, -EINVAL, "line %u is nested more than %d deep; name another file",
			line, MW_JSON_MAX_DEPTH);
	else
		mw_fail(why, -EINVAL,
			"it is not a JSON object: %s, on line %u ('%.*s'); mend it, or write it again",
			describe_fault(text, at, fault), line, (int)min(strcspn(start, "\n"), 40),
			start);
	mw_text_defuse(why->text);
}

static struct json_object *parse(const char *text, struct mw_error *why)
{
	struct json_tokener *tokener;
	struct json_object *parsed;

	if (check_counts(text, why))
		return NULL;
	tokener = mw_must(json_tokener_new_ex(MW_JSON_MAX_DEPTH));
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	parsed = json_tokener_parse_ex(tokener, text, -1);
	if (!json_object_is_type(parsed, json_type_object)) {
		explain(text, tokener, why);
		json_object_put(parsed);
		parsed = NULL;
	}
	json_tokener_free(tokener);
	return parsed;
}

struct json_object *mw_json_parse(const char *text)
{
	struct mw_error why;

	return parse(text, &why);
}

/* Takes over @text. */
static int parse_file(char *text, struct json_object **json, struct mw_error *why)
{
	*json = parse(text, why);
	free(text);
	mw_json_defuse(*json);
	return *json ? 0 : -EINVAL;
}

int mw_json_read(int fd, const void *head, size_t head_size, struct json_object **json,
		 struct mw_error *why)
{
	char *text;

	*json = NULL;
	return mw_read_user_text(fd, head, head_size, MW_JSON_MAX_MIB, &text, why) ?:
		       parse_file(text, json, why);
}

int mw_json_load(const char *path, struct json_object **json, struct mw_error *why)
{
	char *text;

	*json = NULL;
	return mw_load_user_text(path, MW_JSON_MAX_MIB, &text, why) ?: parse_file(text, json, why);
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

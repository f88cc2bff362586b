// SPDX-License-Identifier: GPL-2.0-only
#include "base/codec.h"
#include "symbols/jvm/names.h"

static void code_names(struct mw_codec codec, struct mw_java_names *names)
{
	mw_codec_address(codec, "ip", &names->ip);
	mw_codec_count(codec, "tid", &names->tid);
	mw_codec_for_each(item, frame, codec, "frames", &names->frames) {
		mw_codec_text(item, "function", &frame->function);
		mw_codec_text(item, "file", &frame->file);
		mw_codec_count(item, "line", &frame->line);
		mw_codec_flag(item, "system", &frame->system);
	}
	mw_codec_count(codec, "inlined", &names->nr_inlined);
	mw_codec_text(codec, "type", &names->type);
	mw_codec_text(codec, "tag", &names->tag);
	mw_codec_text(codec, "file", &names->file);
	mw_codec_text(codec, "holder", &names->holder);
	mw_codec_text(codec, "holder_file", &names->holder_file);
	mw_codec_flag(codec, "system", &names->system);
	mw_codec_flag(codec, "static", &names->is_static);
	mw_codec_for_each(item, part, codec, "parts", &names->parts) {
		mw_codec_text(item, "name", &part->name);
		mw_codec_text(item, "type", &part->type);
		mw_codec_text(item, "file", &part->file);
		mw_codec_count(item, "offset", &part->offset);
		mw_codec_count(item, "size", &part->size);
		mw_codec_count(item, "count", &part->count);
		mw_codec_flag(item, "reference", &part->is_reference);
		mw_codec_flag(item, "volatile", &part->is_volatile);
		mw_codec_flag(item, "own", &part->is_own);
	}
}

char *mw_java_names_write(struct mw_java_names *names)
{
	struct json_object *json = mw_json_new();
	char *text;

	code_names(mw_codec_writer(json), names);
	text = mw_strdup(mw_json_line(json));
	json_object_put(json);
	return text;
}

void mw_java_names_read(struct mw_java_names *names, const char *text)
{
	struct json_object *json = mw_json_parse(text);
	struct mw_error why;
	struct mw_codec codec = mw_codec_reader(json, &why);

	*names = (struct mw_java_names){};
	if (json_object_is_type(json, json_type_object)) {
		mw_json_defuse(json);
		code_names(codec, names);
	}
	if (mw_codec_failed(codec) || names->nr_inlined > names->frames.count ||
	    !names->type != !names->tag)
		mw_java_names_uninit(names);
	json_object_put(json);
}

void mw_java_names_uninit(struct mw_java_names *names)
{
	mw_vec_for_each(frame, &names->frames) {
		free(frame->function);
		free(frame->file);
	}
	mw_vec_free(&names->frames);
	mw_vec_for_each(part, &names->parts) {
		free(part->name);
		free(part->type);
		free(part->file);
	}
	mw_vec_free(&names->parts);
	free(names->type);
	free(names->tag);
	free(names->file);
	free(names->holder);
	free(names->holder_file);
	*names = (struct mw_java_names){};
}

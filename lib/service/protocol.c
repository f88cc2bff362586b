// SPDX-License-Identifier: GPL-2.0-only
#include <sys/socket.h>

#include "base/text.h"
#include "service/protocol.h"

const char *mw_run_dir(void)
{
	const char *chosen = getenv("MEMWATCH_RUN_DIR");

	return chosen && *chosen ? chosen : MW_DEFAULT_RUN_DIR;
}

const char *mw_state_dir(void)
{
	const char *chosen = getenv("MEMWATCH_STATE_DIR");

	return chosen && *chosen ? chosen : MW_DEFAULT_STATE_DIR;
}

struct sockaddr_un mw_control_address(int run_dir_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" MW_CONTROL_NAME,
		 run_dir_fd);
	return address;
}

void mw_options_to_json(struct json_object *json, const struct mw_engine_options *options)
{
	mw_json_put(json, "budget", json_object_new_double(options->budget));
	mw_json_put_flag(json, "breakpoints", options->breakpoints);
	mw_json_put_count(json, "line_size", options->judge.line_size);
	mw_json_put_flag(json, "allocations", options->source.tracking == MW_TRACKING_PROBES);
	mw_json_put_flag(json, "no_allocations", options->source.tracking == MW_TRACKING_NONE);
	mw_json_put_text(json, "sampler", mw_sampler_name(options->source.sampler));
	mw_json_put_text(json, "transport", mw_transport_name(options->source.transport));
}

/* Probes slow the target down, so they are used only if they are asked for. */
static enum mw_tracking tracking_from_json(struct json_object *json)
{
	if (mw_json_flag(json, "no_allocations"))
		return MW_TRACKING_NONE;
	return mw_json_flag(json, "allocations") ? MW_TRACKING_PROBES : MW_TRACKING_LIBRARY;
}

bool mw_options_from_json(struct json_object *json, struct mw_engine_options *options)
{
	*options = (struct mw_engine_options){
		.budget = mw_json_number(json, "budget"),
		.breakpoints = mw_json_flag(json, "breakpoints"),
		.judge.line_size = mw_json_count(json, "line_size") == MW_MAX_LINE_SIZE ?
					   MW_MAX_LINE_SIZE :
					   MW_LINE_SIZE,
		.source.tracking = tracking_from_json(json),
	};
	return options->budget >= MW_MIN_BUDGET && options->budget <= MW_MAX_BUDGET &&
	       mw_sampler_by_name(mw_json_text(json, "sampler"), &options->source.sampler) &&
	       mw_transport_by_name(mw_json_text(json, "transport"), &options->source.transport);
}

void mw_code_other_pids(struct mw_codec codec, struct mw_pids *pids)
{
	mw_codec_for_each_value(list, pid, codec, "other_pids", &pids->list) {
		mw_codec_count(list, NULL, pid);
		if (pids->list.count >= MW_MAX_ROOTS)
			mw_codec_fail(codec, "it has more than %d processes", MW_MAX_ROOTS);
	}
}

void mw_print_stats(FILE *out, struct json_object *stats)
{
	json_object_object_foreach(stats, key, value) {
		char *text = mw_text_copy(json_object_get_string(value));

		fprintf(out, "%s %s\n", key, text && *text ? text : "unavailable");
		free(text);
	}
}

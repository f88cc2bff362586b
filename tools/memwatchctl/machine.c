// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "machine.h"
#include "service/protocol.h"

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static char *machine_path(const struct options *options)
{
	/* The service's directory is closed to users. */
	bool own = geteuid() && !variable("MEMWATCH_STATE_DIR");

	if (options->machine)
		return mw_strdup(options->machine);
	if (!own || !(variable("XDG_STATE_HOME") || variable("HOME")))
		return mw_format("%s/" MW_CALIBRATION_NAME, mw_state_dir());
	if (variable("XDG_STATE_HOME"))
		return mw_format("%s/memwatch/" MW_CALIBRATION_NAME, variable("XDG_STATE_HOME"));
	return mw_format("%s/.local/state/memwatch/" MW_CALIBRATION_NAME, variable("HOME"));
}

bool machine_load(const struct options *options, struct mw_calibration *calibration)
{
	char *path = machine_path(options);
	struct mw_error error;
	int err = mw_calibration_load(calibration, path, &error);

	free(path);
	if (err && (options->machine || (err != -ENOENT && err != -ENOTDIR && err != -EACCES)))
		mw_log("%s", error.text);
	return !err || !options->machine;
}

bool machine_options(const struct options *options, struct mw_calibration *calibration,
		     struct mw_engine_options *engine)
{
	*engine = options->engine;
	engine->calibration = calibration;
	engine->calibration_is_chosen = options->machine;
	return machine_load(options, calibration);
}

static char *machine_map_path(const struct options *options)
{
	char *profile = machine_path(options), *path = mw_dram_map_path(profile);

	free(profile);
	return path;
}

void machine_load_map(const struct options *options, struct mw_dram_map *map)
{
	char *path = machine_map_path(options);
	struct mw_topology topology;
	struct mw_error error;

	*map = (struct mw_dram_map){};
	/* Most machines have none, and need not wait for their topology. */
	if (!access(path, R_OK) && !mw_topology_init(&topology, &error)) {
		if (mw_dram_map_load(map, path, options->machine ? NULL : &topology, &error))
			mw_log("%s", error.text);
		mw_topology_uninit(&topology);
	}
	free(path);
}

/* Takes over @json and @path. */
static bool write_json(struct json_object *json, char *path)
{
	int err = mw_replace_file(path, mw_json_pretty(json));

	if (err)
		mw_log("cannot save %s: %s; name another place with --machine", path,
		       strerror(-err));
	else
		fprintf(stderr, "Saved as %s\n", path);
	json_object_put(json);
	free(path);
	return !err;
}

bool machine_save(const struct options *options, const struct mw_calibration *calibration)
{
	return write_json(mw_calibration_to_json(calibration), machine_path(options));
}

bool machine_save_map(const struct options *options, const struct mw_dram_map *map)
{
	return write_json(mw_dram_map_to_json(map), machine_map_path(options));
}

// SPDX-License-Identifier: GPL-2.0-only
/* The machine profile as a file. Saved profiles must keep opening: add keys, never change them. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "machine/calibration/calibration.h"

static const struct mw_json_format format = {
	"a machine profile",
	"machine_profile",
	MW_CALIBRATION_FORMAT,
	"run memwatchctl calibrate again",
};

const char *const mw_locality_names[MW_NR_LOCALITIES] = { "local", "remote" };
const char *const mw_line_use_names[MW_NR_LINE_USES] = { "read", "update", "locked" };
const char *const mw_direction_names[MW_NR_DIRECTIONS] = { "read", "write", "mixed" };
const char *const mw_memory_level_names[MW_NR_MEMORY_LEVELS] = { "l1", "l2", "l3", "dram" };

double mw_bandwidth_peak(const struct mw_bandwidth *bandwidth)
{
	return fmax(bandwidth->peak[MW_MIXING],
		    fmax(bandwidth->peak[MW_READING], bandwidth->peak[MW_WRITING]));
}

bool mw_calibration_fits(const struct mw_calibration *calibration,
			 const struct mw_topology *topology)
{
	return calibration->nr_cpus && calibration->nr_cpus == topology->nr_cpus &&
	       !strcmp(calibration->model, topology->model);
}

/* Bandwidths are written as whole numbers, but a user may write a fraction. */
static void code_bandwidth(struct mw_codec codec, struct mw_bandwidth *bandwidth)
{
	for (size_t i = 0; i < MW_NR_DIRECTIONS; i++) {
		uint64_t whole = (uint64_t)bandwidth->peak[i];

		if (!mw_codec_reads(codec))
			mw_codec_count_if(codec, mw_direction_names[i], &whole, whole);
		else if (mw_code_figure(codec, mw_direction_names[i], &bandwidth->peak[i]))
			bandwidth->peak[i] = fmin(round(bandwidth->peak[i]), 0x1p63);
	}
}

static void code_latency(struct mw_codec codec, struct mw_dram_latency *latency)
{
	mw_code_figure(codec, "ns", &latency->ns);
	mw_code_figure(codec, "cycles", &latency->cycles);
	mw_codec_flag(codec, "sampled", &latency->sampled);
}

static void code_line_cost(struct mw_codec codec, struct mw_line_cost *cost)
{
	mw_code_figure(codec, "alone_ns", &cost->alone_ns);
	mw_code_figure(codec, "contended_ns", &cost->contended_ns);
	mw_codec_number_if(codec, "spread", &cost->spread, cost->alone_ns > 0);
}

static void code_level(struct mw_codec codec, struct mw_memory_level *level)
{
	mw_codec_count(codec, "working_set", &level->size);
	mw_code_figure(codec, "latency_ns", &level->latency_ns);
	mw_codec_count_if(codec, "ways", &level->ways, level->ways);
	mw_codec_count_if(codec, "stated_ways", &level->stated_ways, level->stated_ways);
	code_bandwidth(mw_codec_object(codec, "core"), &level->core);
	code_bandwidth(mw_codec_object(codec, "socket"), &level->socket);
}

/* The list has only the sockets that were measured, each with its number. */
static void code_sockets(struct mw_codec codec, struct mw_calibration *calibration)
{
	MW_DECLARE_VEC(unsigned int) sockets = {};

	for (unsigned int i = 0; i < MW_MAX_SOCKETS; i++)
		if (mw_bandwidth_peak(&calibration->sockets[i]))
			*mw_vec_push(&sockets) = i;
	mw_codec_for_each(entry, socket, codec, "sockets", &sockets) {
		unsigned int *nr_nodes;

		mw_codec_count(entry, "socket", socket);
		if (*socket >= MW_MAX_SOCKETS)
			continue;
		nr_nodes = &calibration->nr_nodes[*socket];
		if (mw_codec_count_if(entry, "nodes", nr_nodes, *nr_nodes) &&
		    *nr_nodes > MW_MAX_NODES)
			*nr_nodes = MW_MAX_NODES;
		code_bandwidth(entry, &calibration->sockets[*socket]);
	}
	mw_vec_free(&sockets);
}

static void code_calibration(struct mw_codec codec, struct mw_calibration *calibration)
{
	struct mw_codec part;

	mw_codec_format(codec, &format);
	mw_codec_chars(codec, "model", calibration->model);
	mw_codec_count(codec, "cpus", &calibration->nr_cpus);
	mw_codec_count(codec, "measured_at", &calibration->measured_at);
	mw_code_figure(codec, "ghz", &calibration->cycles_per_ns);
	mw_codec_chars(codec, "instructions", calibration->instructions);
	mw_codec_number_if(codec, "spread", &calibration->spread, true);
	mw_codec_flag(codec, "cut_short", &calibration->cut_short);

	part = mw_codec_object(codec, "dram_latency");
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++)
		code_latency(mw_codec_object(part, mw_locality_names[i]), &calibration->dram[i]);
	part = mw_codec_object(codec, "levels");
	for (size_t i = 0; i < MW_NR_MEMORY_LEVELS; i++)
		if (calibration->levels[i].size || mw_codec_reads(codec))
			code_level(mw_codec_object(part, mw_memory_level_names[i]),
				   &calibration->levels[i]);
	part = mw_codec_object(codec, "line_costs");
	for (size_t i = 0; i < MW_NR_LINE_USES; i++)
		code_line_cost(mw_codec_object(part, mw_line_use_names[i]),
			       &calibration->line_costs[i]);
	code_sockets(codec, calibration);
	mw_code_paging(codec, &calibration->paging);
	mw_code_coherence(codec, &calibration->coherence);
}

struct json_object *mw_calibration_to_json(const struct mw_calibration *calibration)
{
	struct json_object *json = mw_json_new();

	code_calibration(mw_codec_writer(json), (struct mw_calibration *)calibration);
	return json;
}

int mw_calibration_from_json(struct mw_calibration *calibration, struct json_object *json,
			     struct mw_error *error)
{
	*calibration = (struct mw_calibration){};
	code_calibration(mw_codec_reader(json, error), calibration);
	if (!*error->text)
		return 0;
	*calibration = (struct mw_calibration){};
	return -EINVAL;
}

int mw_calibration_load(struct mw_calibration *calibration, const char *path,
			struct mw_error *error)
{
	struct json_object *json;
	struct mw_error why;
	int err = mw_json_load(path, &json, &why);

	*calibration = (struct mw_calibration){};
	err = err ?: mw_calibration_from_json(calibration, json, &why);
	json_object_put(json);
	return err ? mw_fail(error, err, "machine profile %s: %s", path, why.text) : 0;
}

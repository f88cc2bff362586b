// SPDX-License-Identifier: GPL-2.0-only
/* The DRAM map as a file. Saved maps must keep opening: add keys, never change them. */
#include <errno.h>
#include <string.h>

#include "base/codec.h"
#include "base/text.h"
#include "machine/dram_map/map.h"

#define AGAIN "run memwatchctl dram-map again"

static const struct mw_json_format format = { "a DRAM map", "dram_map", MW_DRAM_MAP_FORMAT, AGAIN };

/* The file lists the functions of all regions together, and each names its place. */
struct saved_function {
	unsigned int region;
	unsigned int index_bit;
	enum mw_dram_component component;
	struct mw_dram_function function;
};

const char *const mw_component_names[MW_NR_COMPONENTS] = { "controller", "channel", "rank",
							   "bank_group", "bank" };

void mw_dram_map_uninit(struct mw_dram_map *map)
{
	mw_vec_free(&map->regions);
	mw_vec_free(&map->contradictions);
	*map = (struct mw_dram_map){};
}

/* A mask, as a list of bit numbers. Returns false if a reader finds no such list. */
static bool code_bits(struct mw_codec codec, const char *key, uint64_t *mask)
{
	struct mw_codec list = mw_codec_list_if(codec, key, __builtin_popcountll(*mask), true);

	for (uint64_t left = *mask; list.index < list.count; list.index++, left &= left - 1) {
		unsigned int bit = left ? __builtin_ctzll(left) : 0;

		if (!mw_codec_count(list, NULL, &bit) || bit >= MW_ADDRESS_BITS)
			return false;
		*mask |= UINT64_C(1) << bit;
	}
	return list.json;
}

static bool code_region(struct mw_codec codec, struct mw_dram_region *region)
{
	bool known = mw_json_has(codec.json, "component") || !mw_codec_reads(codec), has_socket;

	known &= mw_codec_choice(codec, "component", &region->component, mw_component_names);
	has_socket = mw_codec_count_if(codec, "socket", &region->socket,
				       region->socket != MW_ANY_SOCKET);
	known &= !has_socket || region->socket < MW_MAX_SOCKETS;
	if (!has_socket)
		region->socket = MW_ANY_SOCKET;
	mw_codec_address(codec, "first_address", &region->first);
	mw_codec_address(codec, "last_address", &region->last);
	mw_codec_count(codec, "samples", &region->nr_pairs);
	mw_codec_flag(codec, "solved", &region->solved);
	return known;
}

static bool code_function(struct mw_codec codec, struct saved_function *saved)
{
	bool whole;

	mw_codec_choice(codec, "component", &saved->component, mw_component_names);
	mw_codec_count(codec, "index_bit", &saved->index_bit);
	whole = code_bits(codec, "bits", &saved->function.used) &&
		code_bits(codec, "unknown_bits", &saved->function.unknown);
	mw_codec_flag(codec, "inverted", &saved->function.inverted);
	mw_codec_count(codec, "region", &saved->region);
	return whole && saved->index_bit < MW_INDEX_BITS;
}

static void code_functions(struct mw_codec codec, struct mw_dram_map *map)
{
	struct mw_dram_region *regions = map->regions.items;
	MW_DECLARE_VEC(struct saved_function) list = {};

	for (unsigned int i = 0; i < map->regions.count; i++)
		for (unsigned int bit = 0; bit < regions[i].nr_functions; bit++)
			*mw_vec_push(&list) = (struct saved_function){ i, bit, regions[i].component,
								       regions[i].functions[bit] };
	mw_codec_for_each(entry, saved, codec, "functions", &list) {
		if (!code_function(entry, saved) || saved->region >= map->regions.count) {
			mw_codec_fail(entry, "function %td is damaged; " AGAIN, saved - list.items);
		} else if (mw_codec_reads(entry)) {
			struct mw_dram_region *region = &regions[saved->region];

			region->functions[saved->index_bit] = saved->function;
			region->nr_functions = max(region->nr_functions, saved->index_bit + 1);
		}
	}
	mw_vec_free(&list);
}

static void code_map(struct mw_codec codec, struct mw_dram_map *map)
{
	mw_codec_format(codec, &format);
	mw_codec_chars_if(codec, "model", map->model, sizeof(map->model), map->nr_cpus);
	mw_codec_count_if(codec, "cpus", &map->nr_cpus, map->nr_cpus);
	mw_codec_for_each(entry, region, codec, "regions", &map->regions)
		if (!code_region(entry, region))
			mw_codec_fail(entry, "region %td is damaged; " AGAIN,
				      region - map->regions.items);
	code_functions(codec, map);
}

struct json_object *mw_dram_map_to_json(const struct mw_dram_map *map)
{
	struct mw_codec codec = mw_codec_writer(mw_json_new());

	code_map(codec, (struct mw_dram_map *)map);
	mw_codec_for_each(entry, item, codec, "contradictions",
			  &((struct mw_dram_map *)map)->contradictions) {
		mw_codec_count_if(entry, "line", &item->pair.line, item->pair.line);
		mw_codec_address(entry, "physical_address", &item->pair.address);
		mw_codec_choice(entry, "component", &item->pair.component, mw_component_names);
		mw_codec_count(entry, "index", &item->pair.index);
		mw_codec_count(entry, "expected", &item->expected);
	}
	return codec.json;
}

char *mw_dram_map_path(const char *profile)
{
	const char *dot = strrchr(profile, '.');
	size_t length = mw_text_equal(dot, ".json") ? (size_t)(dot - profile) : strlen(profile);

	return mw_format("%.*s" MW_DRAM_MAP_SUFFIX, (int)length, profile);
}

int mw_dram_map_from_json(struct mw_dram_map *map, struct json_object *json, struct mw_error *why)
{
	code_map(mw_codec_reader(json, why), map);
	return *why->text ? -EINVAL : 0;
}

int mw_dram_map_load(struct mw_dram_map *map, const char *path, const struct mw_topology *machine,
		     struct mw_error *error)
{
	struct json_object *json;
	struct mw_error why;
	int err = mw_json_load(path, &json, &why);

	*map = (struct mw_dram_map){};
	err = err ?: mw_dram_map_from_json(map, json, &why);
	json_object_put(json);
	if (!err && machine &&
	    (map->nr_cpus != machine->nr_cpus || strcmp(map->model, machine->model) != 0))
		err = mw_fail(&why, -EINVAL, "it is of another machine; " AGAIN);
	if (!err)
		return 0;
	mw_dram_map_uninit(map);
	return mw_fail(error, err, "DRAM map %s: %s", path, why.text);
}

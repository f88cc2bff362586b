// SPDX-License-Identifier: GPL-2.0-only
/* Saved maps must open in every later release: add keys, never change them. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "machine/dram_map/map.h"

#define AGAIN "run memwatchctl dram-map again"

static const struct mw_json_format format = {
	"a DRAM map",
	"dram_map",
	MW_DRAM_MAP_FORMAT,
	AGAIN,
	(const char *const[]){ "dram_map", "cpus", "socket", "samples", "region", "index_bit",
			       NULL },
};

const char *const mw_component_names[MW_NR_COMPONENTS] = { "controller", "channel", "rank",
							   "bank_group", "bank" };

void mw_dram_map_uninit(struct mw_dram_map *map)
{
	mw_vec_free(&map->regions);
	mw_vec_free(&map->contradictions);
	*map = (struct mw_dram_map){};
}

static void put_bits(struct json_object *json, const char *key, uint64_t bits)
{
	struct json_object *list = mw_json_put_array(json, key);

	for (; bits; bits &= bits - 1)
		json_object_array_add(list, json_object_new_int(__builtin_ctzll(bits)));
}

static bool get_bits(struct json_object *json, const char *key, uint64_t *bits)
{
	struct json_object *list = mw_json_member(json, key, json_type_array);

	for (size_t i = 0; i < mw_json_length(json, key); i++) {
		struct json_object *item = json_object_array_get_idx(list, i);
		uint64_t bit = json_object_get_int64(item);

		if (!json_object_is_type(item, json_type_int) || bit >= MW_ADDRESS_BITS)
			return false;
		*bits |= UINT64_C(1) << bit;
	}
	return list;
}

static void put_region(struct json_object *json, const struct mw_dram_region *region)
{
	mw_json_put_text(json, "component", mw_component_names[region->component]);
	mw_json_put_count_if(json, "socket", region->socket != MW_ANY_SOCKET, region->socket);
	mw_json_put_address(json, "first_address", region->first);
	mw_json_put_address(json, "last_address", region->last);
	mw_json_put_count(json, "samples", region->nr_pairs);
	mw_json_put_flag(json, "solved", region->solved);
}

static void put_functions(struct json_object *list, const struct mw_dram_region *region,
			  size_t region_number)
{
	for (unsigned int bit = 0; bit < region->nr_functions; bit++) {
		struct json_object *json = mw_json_append_object(list);

		mw_json_put_text(json, "component", mw_component_names[region->component]);
		mw_json_put_count(json, "index_bit", bit);
		put_bits(json, "bits", region->functions[bit].used);
		put_bits(json, "unknown_bits", region->functions[bit].unknown);
		mw_json_put_flag(json, "inverted", region->functions[bit].inverted);
		mw_json_put_count(json, "region", region_number);
	}
}

static void put_contradiction(struct json_object *json, const struct mw_dram_contradiction *item)
{
	mw_json_put_count_if(json, "line", item->pair.line, item->pair.line);
	mw_json_put_address(json, "physical_address", item->pair.address);
	mw_json_put_text(json, "component", mw_component_names[item->pair.component]);
	mw_json_put_count(json, "index", item->pair.index);
	mw_json_put_count(json, "expected", item->expected);
}

struct json_object *mw_dram_map_to_json(const struct mw_dram_map *map)
{
	struct json_object *json = mw_json_new(), *list;

	mw_json_put_count(json, "dram_map", MW_DRAM_MAP_FORMAT);
	mw_json_put_defused(json, "model", map->nr_cpus ? map->model : NULL);
	mw_json_put_count_if(json, "cpus", map->nr_cpus, map->nr_cpus);
	list = mw_json_put_array(json, "regions");
	mw_vec_for_each(region, &map->regions)
		put_region(mw_json_append_object(list), region);
	list = mw_json_put_array(json, "functions");
	mw_vec_for_each(region, &map->regions)
		put_functions(list, region, region - map->regions.items);
	list = mw_json_put_array(json, "contradictions");
	mw_vec_for_each(contradiction, &map->contradictions)
		put_contradiction(mw_json_append_object(list), contradiction);
	return json;
}

static bool get_region(struct json_object *json, struct mw_dram_region *region)
{
	*region = (struct mw_dram_region){
		.socket = mw_json_has(json, "socket") ?
				  min(mw_json_count(json, "socket"), MW_MAX_SOCKETS - 1) :
				  MW_ANY_SOCKET,
		.first = mw_json_hex(json, "first_address"),
		.last = mw_json_hex(json, "last_address"),
		.nr_pairs = mw_json_count(json, "samples"),
		.solved = mw_json_flag(json, "solved"),
	};
	for (; region->component < MW_NR_COMPONENTS; region->component++)
		if (mw_text_equal(mw_json_text(json, "component"),
				  mw_component_names[region->component]))
			return true;
	return false;
}

static bool get_function(struct json_object *json, struct mw_dram_map *map)
{
	uint64_t number = mw_json_count(json, "region"), bit = mw_json_count(json, "index_bit");
	struct mw_dram_function *function;
	struct mw_dram_region *region;

	if (number >= map->regions.count || bit >= MW_INDEX_BITS)
		return false;
	region = &map->regions.items[number];
	region->nr_functions = max(region->nr_functions, bit + 1);
	function = &region->functions[bit];
	function->inverted = mw_json_flag(json, "inverted");
	return get_bits(json, "bits", &function->used) &&
	       get_bits(json, "unknown_bits", &function->unknown);
}

static int from_json(struct mw_dram_map *map, struct json_object *json, struct mw_error *why)
{
	if (mw_json_check(json, &format, why))
		return -EINVAL;

	snprintf(map->model, sizeof(map->model), "%s", mw_json_text(json, "model") ?: "");
	map->nr_cpus = mw_json_count(json, "cpus");
	mw_json_for_each(item, json, "regions")
		if (!get_region(item, mw_vec_push(&map->regions)))
			return mw_fail(why, -EINVAL, "region %zu is damaged; " AGAIN, item_index);
	mw_json_for_each(item, json, "functions")
		if (!get_function(item, map))
			return mw_fail(why, -EINVAL, "function %zu is damaged; " AGAIN, item_index);
	return 0;
}

char *mw_dram_map_path(const char *profile)
{
	const char *dot = strrchr(profile, '.');
	size_t length = mw_text_equal(dot, ".json") ? (size_t)(dot - profile) : strlen(profile);

	return mw_format("%.*s" MW_DRAM_MAP_SUFFIX, (int)length, profile);
}

int mw_dram_map_load(struct mw_dram_map *map, const char *path, const struct mw_topology *machine,
		     struct mw_error *error)
{
	struct json_object *json;
	struct mw_error why;
	int err = mw_json_load(path, &json, &why);

	*map = (struct mw_dram_map){};
	err = err ?: from_json(map, json, &why);
	json_object_put(json);
	if (!err && machine &&
	    (map->nr_cpus != machine->nr_cpus || strcmp(map->model, machine->model) != 0))
		err = mw_fail(&why, -EINVAL, "it is of another machine; " AGAIN);
	if (!err)
		return 0;
	mw_dram_map_uninit(map);
	return mw_fail(error, err, "DRAM map %s: %s", path, why.text);
}

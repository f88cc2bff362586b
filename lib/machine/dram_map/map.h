/* SPDX-License-Identifier: GPL-2.0-only */
/* Which bits of a physical address choose its channel, rank and bank. */
#ifndef MW_MACHINE_DRAM_MAP_MAP_H
#define MW_MACHINE_DRAM_MAP_MAP_H

#include "base/json.h"
#include "base/vec.h"
#include "machine/page.h"
#include "machine/topology.h"

#define MW_DRAM_MAP_FORMAT 1
#define MW_DRAM_MAP_SUFFIX ".dram-map.json"
/* The map that lies beside the profile MW_CALIBRATION_NAME. */
#define MW_DRAM_MAP_NAME "machine" MW_DRAM_MAP_SUFFIX

#define MW_ADDRESS_BITS 57
#define MW_INDEX_BITS 8
#define MW_ANY_SOCKET MW_MAX_SOCKETS

/* From the largest to the smallest. */
enum mw_dram_component {
	MW_COMPONENT_CONTROLLER,
	MW_COMPONENT_CHANNEL,
	MW_COMPONENT_RANK,
	MW_COMPONENT_BANK_GROUP,
	MW_COMPONENT_BANK,
	MW_NR_COMPONENTS,
};

/* The names that CSV and JSON use. */
extern const char *const mw_component_names[MW_NR_COMPONENTS];

/* @address lies in the @component numbered @index. @line is its line in the CSV file, or 0. */
struct mw_dram_pair {
	uint64_t address;
	enum mw_dram_component component;
	unsigned int index;
	unsigned int line;
};

struct mw_dram_pairs {
	MW_DECLARE_VEC(struct mw_dram_pair) list;
};

/* One bit of an index: the XOR of the address bits in @used, and of @inverted. */
struct mw_dram_function {
	uint64_t used;
	uint64_t unknown;
	bool inverted;
};

/**
 * struct mw_dram_region - addresses for which one set of functions chooses the @component
 * @socket: or MW_ANY_SOCKET
 * @first: with @last, the lowest and highest address that was seen
 * @solved: false if no functions fit; then every bit is unknown
 * @functions: by index bit
 */
struct mw_dram_region {
	enum mw_dram_component component;
	unsigned int socket;
	uint64_t first;
	uint64_t last;
	uint64_t nr_pairs;
	bool solved;
	unsigned int nr_functions;
	struct mw_dram_function functions[MW_INDEX_BITS];
};

/* The functions that fit best give @expected for the @pair. */
struct mw_dram_contradiction {
	struct mw_dram_pair pair;
	unsigned int expected;
};

/**
 * struct mw_dram_map - the regions of all components; all zeroes is an empty map
 * @model: the CPU's name; with @nr_cpus, it tells whether the map is for this machine
 * @contradictions: are saved, but not loaded
 */
struct mw_dram_map {
	char model[64];
	unsigned int nr_cpus;
	MW_DECLARE_VEC(struct mw_dram_region) regions;
	MW_DECLARE_VEC(struct mw_dram_contradiction) contradictions;
};

/* map.c */
void mw_dram_map_uninit(struct mw_dram_map *map);
struct json_object *mw_dram_map_to_json(const struct mw_dram_map *map);
/* Call mw_dram_map_uninit() even on failure. */
int mw_dram_map_from_json(struct mw_dram_map *map, struct json_object *json, struct mw_error *why);
/* The path of the map that belongs to the machine profile at @profile. The caller frees it. */
char *mw_dram_map_path(const char *profile);
/* Refuses another machine's map, unless @machine is NULL. Leaves @map empty on failure. */
int mw_dram_map_load(struct mw_dram_map *map, const char *path, const struct mw_topology *machine,
		     struct mw_error *error);

/* pairs.c: reads CSV. Free the list, even on failure. */
int mw_dram_pairs_load(struct mw_dram_pairs *pairs, const char *path, struct mw_error *error);

/* solve.c: sorts the @pairs, and adds their regions and contradictions to @map. */
void mw_dram_map_solve(struct mw_dram_map *map, struct mw_dram_pairs *pairs, unsigned int socket);

#endif

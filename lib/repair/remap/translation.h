/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that is made for a remapping. lib/arch/ has the functions. All addresses are the patient's. */
#ifndef MW_REPAIR_REMAP_TRANSLATION_H
#define MW_REPAIR_REMAP_TRANSLATION_H

#include "base/line.h"
#include "repair/remap/protocol.h"
#include "repair/remap/sites.h"

#define MW_SIGHTING_BITS 12
#define MW_COUNTER_BITS 10
/* Threads are told apart by their stack pointers, without these low bits. */
#define MW_THREAD_SHIFT 14
#define MW_MARK_SHIFT 33
#define MW_MAX_ZONES 3

/*
 * One run of an instruction, as recording code leaves it in a table. Threads overwrite each other's, so
 * it is whole only if the marks agree. A mark is the thread plus @instruction << MW_MARK_SHIFT.
 */
struct mw_sighting {
	uint64_t mark;
	uint64_t instruction;
	uint64_t base;
	uint64_t index;
	uint64_t mark_again;
} __attribute__((aligned(MW_LINE_SIZE)));

/* One of a table's, which sum up to the number of passes, and of the times that a ballast was carried. */
struct mw_pass_counter {
	uint64_t count;
	uint64_t nr_ballasted;
} __attribute__((aligned(MW_LINE_SIZE)));

/* An instruction that can be redirected. It uses the address base + index * @scale + @displacement. */
struct mw_access_form {
	unsigned int size;
	bool writes;
	uint64_t scale;
	uint64_t displacement;
};

/**
 * struct mw_page_map - for each byte of a page
 * @room: how many bytes from there on have the same group, up to 255
 * @group: 0 stays in the page itself
 */
struct mw_page_map {
	uint8_t room[MW_SMALL_PAGE_SIZE];
	uint8_t group[MW_SMALL_PAGE_SIZE];
};

/* @shadows is as in struct mw_agent_page. The patient has a copy of @map at @map_address. */
struct mw_split_page {
	uint64_t home;
	uint64_t shadows;
	uint64_t map_address;
	unsigned int nr_groups;
	struct mw_page_map map;
};

/**
 * struct mw_hot_access - an instruction that is redirected
 * @pages: has a bit for each split page that it is known to use
 * @is_pass: it uses a contended line, and so its runs measure the program's progress
 */
struct mw_hot_access {
	uint64_t instruction;
	uint32_t pages;
	bool is_pass;
};

/**
 * struct mw_routine - the registers that one thread has at @instruction. They decide only how fast the code is.
 * @moving: the one that varies, if any; its field has no meaning then
 * @samples: values of that one, each from another zone, the commonest first
 */
struct mw_routine {
	uint64_t instruction;
	uint64_t base;
	uint64_t index;
	enum mw_moving {
		MW_NOTHING_MOVES,
		MW_BASE_MOVES,
		MW_INDEX_MOVES,
	} moving;
	unsigned int nr_samples;
	uint64_t samples[MW_MAX_ZONES];
};

struct mw_routines {
	MW_DECLARE_VEC(struct mw_routine) list;
};

/* Where each thread's bytes go, and which instructions are to follow them. */
struct mw_remap_layout {
	MW_DECLARE_VEC(struct mw_split_page) pages;
	MW_DECLARE_VEC(struct mw_hot_access) accesses;
	MW_DECLARE_VEC(struct mw_routines) threads;
};

/* The addresses from @first to @last, which the repair moves by one @shift. */
struct mw_zone {
	uint64_t first;
	uint64_t last;
	uint64_t shift;
};

/* The whole group's run that @address lies in, or all between two split pages. */
struct mw_zone mw_zone_at(const struct mw_remap_layout *layout, uint64_t address);

struct mw_addresses {
	MW_DECLARE_VEC(uint64_t) list;
};

/**
 * struct mw_translation_job - code of one text to be translated
 * @text: with its gates patched in, so that no copy of the code gets round them
 * @start: where the result will lie, in at most @room bytes
 * @entries: the instructions whose places jumps take; each leads to mw_arch_entry() of its index
 * @sightings: if not 0, the code redirects nothing, and while it is on records in that table
 * @counters: if not 0, it counts its passes in that table, both on and off
 * @ballast: if not 0, the address of a byte. While that is set, the code counts and jumps a second time,
 *	     which shows what doing so once costs.
 */
struct mw_translation_job {
	const struct mw_text *text;
	uint64_t start;
	size_t room;
	const struct mw_addresses *entries;
	const struct mw_remap_layout *layout;
	uint64_t sightings;
	uint64_t counters;
	uint64_t ballast;
};

/* A jump at @start leads to it. @can_restart: that is one of the site's ways in, and no last resort. */
struct mw_gate {
	const struct mw_site *site;
	uint64_t start;
	bool can_restart;
};

struct mw_gates {
	MW_DECLARE_VEC(struct mw_gate) list;
};

/* As in struct mw_agent_area. */
struct mw_translation {
	uint64_t start;
	size_t size;
	uint8_t *versions[MW_NR_CODE_VERSIONS];
	MW_DECLARE_VEC(struct mw_way_back) ways_back;
};

static inline void mw_translation_uninit(struct mw_translation *translation)
{
	for (size_t i = 0; i < ARRAY_SIZE(translation->versions); i++)
		free(translation->versions[i]);
	mw_vec_free(&translation->ways_back);
	*translation = (struct mw_translation){};
}

/* False if the instruction at @address cannot be redirected. */
bool mw_arch_access_form(const struct mw_text *text, uint64_t address, struct mw_access_form *form);
/* Whether the instruction at @address can be run elsewhere. */
bool mw_arch_can_move(const struct mw_text *text, uint64_t address);

uint64_t mw_arch_entry(uint64_t start, size_t index);

/* These two fail if the result does not fit, or cannot reach what it refers to. */
bool mw_arch_translate(const struct mw_translation_job *job, struct mw_translation *translation);
/* Makes each of @gates an entry. The job has only @text, without them, @start and @room. The agent lies at @agent. */
bool mw_arch_make_gates(const struct mw_translation_job *job, const struct mw_gates *gates,
			uint64_t agent, const struct mw_agent_header *header,
			struct mw_translation *translation);

/*
 * A jump may be longer than the instruction whose place it takes. It then shares its last bytes with
 * what follows, and can reach only a few addresses. There are several such forms.
 */
struct mw_jump_form {
	struct mw_way_in way_in;
	unsigned int number;
	/* The bytes that must stay as they are. */
	unsigned int span;
	uint64_t first_target;
	uint64_t last_target;
};

#define MW_MAX_PATCH_SIZE 8

/* @original has the bytes that it replaces. */
struct mw_jump_patch {
	uint64_t address;
	uint64_t original;
	uint64_t size;
	uint8_t bytes[MW_MAX_PATCH_SIZE];
};

/* Fills in the rest from the first two fields. False if @number is beyond the last form. */
bool mw_arch_jump_form(const struct mw_text *text, struct mw_jump_form *form);
void mw_arch_spell_jump(const struct mw_jump_form *form, uint64_t target,
			struct mw_jump_patch *patch);

/* A hop is a jump to anywhere. It does not start with MW_NO_CODE, which fills unused room. */
#define MW_HOP_SIZE 16
#define MW_NO_CODE 0xcc
void mw_arch_spell_hop(uint8_t bytes[MW_HOP_SIZE], uint64_t address, uint64_t target);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The rows that samples refer to: processes, threads, instructions, objects and calls. They get their
 * ids while sampling, and their names, which take debug info, only when they are written.
 */
#ifndef MW_RECORDING_CATALOG_H
#define MW_RECORDING_CATALOG_H

#include "judge/grounds.h"
#include "recording/database.h"

/*
 * A row that waits to be named from @example, which holds a reference to its process. A use has an
 * object only if it is @with_data.
 */
struct unwritten {
	enum mw_rows table;
	uint32_t id;
	bool with_data;
	struct mw_accessor example;
};

/* A hash table with its entries inline. An mw_table would cost each sample a second cache miss. */
struct habits {
	struct habit *slots;
	size_t nr_slots;
	size_t count;
};

/**
 * struct catalog - all zeroes is empty
 * @ids: the id of each row, by a hash of its table and of what it describes
 * @habits: see catalog.c
 * @inserts: the recorder adds its own rows through these too
 */
struct catalog {
	struct mw_table ids;
	uint32_t last_ids[MW_NR_ROWS];
	struct habits habits;
	MW_DECLARE_VEC(struct unwritten) unwritten;
	struct mw_inserts inserts;
};

/* catalog.c */
uint32_t catalog_thread(struct catalog *catalog, struct mw_process *process, pid_t tid);
uint32_t catalog_use(struct catalog *catalog, struct mw_grounds *grounds,
		     struct mw_process *process, const struct mw_access *access, bool with_data);
/* Gives the id of the row for @key, and sets @fresh if this call assigned it. */
uint32_t catalog_id(struct catalog *catalog, enum mw_rows table, uint64_t key, bool *fresh);
bool catalog_is_full(const struct catalog *catalog);
void catalog_forget_unwritten(struct catalog *catalog);
void catalog_uninit(struct catalog *catalog);

/* catalog_write.c. Call these within a transaction. */
void catalog_write(struct catalog *catalog);
/* Adds the instructions that are blamed so far, and the stores that are known to come before a wait. */
void catalog_write_contended(struct catalog *catalog, const struct mw_sharing *sharing);
/* Writes the chain of calls that led to @example. Gives the id of the innermost, or 0. */
uint32_t catalog_write_callers(struct catalog *catalog, const struct mw_accessor *example);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What memwatchctl tells its agent, a thread in the process that is being repaired. Each request is one
 * message on a socket, and gets the agent's status for an answer. What is too large for a message is
 * first written into the process's memory. All addresses are that process's.
 *
 * The agent never depends on a next request. Left alone, it keeps a repair that it was told to keep,
 * and undoes any other.
 */
#ifndef MW_REPAIR_REMAP_PROTOCOL_H
#define MW_REPAIR_REMAP_PROTOCOL_H

#include "machine/page.h"
#include "process/agent.h"

/* All code that we put into a process starts with the first. The others tell two kinds of it. */
#define MW_CODE_MARK "memwatch"
#define MW_AGENT_MARK MW_CODE_MARK " agent"
#define MW_HOPS_MARK MW_CODE_MARK " hops"
#define MW_MARK_SIZE 16

#define MW_AGENT_VERSION 1
/* In the agent's own table of descriptors: the end of the socket that memwatchctl takes a copy of. */
#define MW_AGENT_SOCKET 1
/* A repair that is not to be kept is undone after so long without a request other than MW_AGENT_TELL. */
#define MW_AGENT_LEASE_NS (3 * NSEC_PER_SEC)

#define MW_MAX_SPLIT_PAGES 16
#define MW_MAX_FAULTS 32

/*
 * The start of the agent's code. All but the first two are offsets from there.
 * The gates call @before_call and @after_call.
 */
struct mw_agent_header {
	char mark[MW_MARK_SIZE];
	uint32_t version;
	uint32_t status;
	uint32_t entry;
	uint32_t before_call;
	uint32_t after_call;
	uint32_t size;
};

/* A later memwatchctl may have to end this agent, so the first two never change. */
enum mw_agent_verb {
	MW_AGENT_TELL,
	MW_AGENT_END,
	/* Gets a userfaultfd, from /dev/userfaultfd if a descriptor of that comes with the request. */
	MW_AGENT_ARM,
	/* Maps @size zeroed bytes at @address or, if that is 0, anywhere. */
	MW_AGENT_RESERVE,
	/* Has the gates look out for @size bytes at @address. */
	MW_AGENT_GUARD,
	/* Switches off, and replaces the last plan by the struct mw_agent_plan at @address. */
	MW_AGENT_INSTALL,
	MW_AGENT_SWITCH_OFF,
	/*
	 * Switches on, and answers when threads have faulted or after @duration_ns. Those threads stay
	 * blocked until the next request, or for a few milliseconds.
	 */
	MW_AGENT_TRY,
	/* Switches on, and again @duration_ns after each roll-back. */
	MW_AGENT_SWITCH_ON,
	/* The same for good, unless there are more than @size roll-backs a second. */
	MW_AGENT_KEEP,
};

struct mw_agent_request {
	uint64_t serial;
	uint64_t verb;
	uint64_t address;
	uint64_t size;
	uint64_t duration_ns;
};

/* The program has read the agent's own memory. */
#define MW_AGENT_NO_CALL 0xffff

enum mw_agent_ending {
	MW_AGENT_RUNS,
	MW_AGENT_WAS_TOLD,
	MW_AGENT_WAS_LEFT,
	MW_AGENT_ROLLED_BACK_TOO_OFTEN,
	MW_AGENT_MET_PINNED_PAGE,
	/* The detail is the number of the system call, or MW_AGENT_NO_CALL. */
	MW_AGENT_MET_CALL,
	/* The detail is an errno. */
	MW_AGENT_FAILED,
};

/**
 * struct mw_agent_status - an answer; it also stays in the agent's memory after its end
 * @serial: of the request
 * @tid: the agent's own, as the process knows it
 * @error: a negative errno, or 0
 * @address: what MW_AGENT_RESERVE has mapped
 * @nr_switches: on and off each count as one
 * @faults: of MW_AGENT_TRY; a @tid is as the process itself knows it
 */
struct mw_agent_status {
	uint64_t serial;
	uint32_t ending;
	uint32_t ending_detail;
	uint64_t nr_switches;
	uint64_t nr_rollbacks;
	uint32_t is_kept;
	uint32_t tid;
	int64_t error;
	uint64_t address;
	uint64_t nr_faults;
	struct mw_agent_fault {
		uint64_t tid;
		uint64_t address;
	} faults[MW_MAX_FAULTS];
};

/* Translated code comes in versions that differ only in single instructions. */
enum mw_code_version {
	/* It uses the bytes where the program has put them. */
	MW_CODE_OFF,
	/* It uses their shadows. */
	MW_CODE_ON,
	/* It sends each thread back to the program's own code. */
	MW_CODE_LEAVING,
	MW_NR_CODE_VERSIONS,
};

/**
 * struct mw_way_back - how a thread that a signal has interrupted gets back to the program's own code
 * @offset: from here up to the next one's
 * @undo: what is to be restored first, in the terms of port/agent.h
 * @original: where it goes on; 0 if it must stay
 */
struct mw_way_back {
	uint32_t offset;
	uint32_t undo;
	uint64_t original;
};

/* Whole pages of code, at a place that was reserved. One that never changes has only the first version. */
struct mw_agent_area {
	uint64_t start;
	uint64_t size;
	uint64_t versions[MW_NR_CODE_VERSIONS];
	uint64_t ways_back;
	uint64_t nr_ways_back;
};

/**
 * struct mw_agent_page - a page that is split up while the repair is on
 * @is_in_file: it is mapped from a file, and must first be made anonymous
 * @shadows: reserved pages, one for each group. The page itself moves to the first.
 * @groups: an array that has the group of each byte
 */
struct mw_agent_page {
	uint64_t home;
	uint64_t is_in_file;
	uint64_t shadows;
	uint64_t nr_groups;
	uint64_t groups;
};

/**
 * struct mw_agent_text - an executable mapping of a file
 * @first_word: what it starts with
 * @patches: areas that take the place of some of its pages. Their leaving version has only the gates.
 */
struct mw_agent_text {
	uint64_t start;
	uint64_t size;
	uint64_t first_word;
	uint64_t patches;
	uint64_t nr_patches;
};

/* It stays where it is, with all that it refers to. Once it @completes_gates, handlers can be wrapped unseen. */
struct mw_agent_plan {
	uint64_t areas;
	uint64_t nr_areas;
	uint64_t pages;
	uint64_t nr_pages;
	uint64_t texts;
	uint64_t nr_texts;
	uint64_t completes_gates;
};

#endif

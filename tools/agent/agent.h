/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The agent of a remapping runs inside someone else's process, with no C library and no thread-local
 * data. Its own thread does all the work, but for gate.c and signals.c, which the program's threads run.
 * That thread must never touch a page that may be away, since it is the one that would bring it back.
 * Functions return 0 or a negative errno unless they say otherwise.
 */
#ifndef MEMWATCH_AGENT_AGENT_H
#define MEMWATCH_AGENT_AGENT_H

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/compat.h"
#include "port/agent.h"
#include "port/system_call.h"
#include "repair/remap/protocol.h"

#define PAGE MW_SMALL_PAGE_SIZE
#define PAGE_ALIGNED __attribute__((aligned(PAGE)))

#define THREAD_FLAGS                                                                        \
	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | \
	 CLONE_SETTLS)

#define call(name, ...) system_call(SYS_##name, __VA_ARGS__)
#define load(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define store(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)

static inline void *at(uint64_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* What the program's threads pass for some system calls. The agent can close it only while none is inside. */
struct turnstile {
	uint32_t nr_inside;
	uint32_t is_closed;
};

/* The child of a fork finds all of it zeroed. */
struct unshared {
	bool has_agent;
	struct turnstile forks;
	struct turnstile actions;
} PAGE_ALIGNED;

#pragma GCC visibility push(hidden)

extern struct mw_agent_status status;

/* system.c */
uint64_t now(void);
void sleep_for(uint64_t ns);
/* Waits until one of two descriptors, which may be -1, can be read. Gives a bit for each that can. */
unsigned int wait_for(int first, int second, uint64_t ns);
/* Gives the address, or a negative errno. */
long map_zeroes(uint64_t address, uint64_t size);
/* Fails, instead of crashing, if the program's memory cannot be read. */
bool copy_in(void *to, uint64_t from, size_t size);
/* After this, no thread runs an instruction that it fetched before, and all their stores are done. */
void sync_cores(void);

/* faults.c */
extern int faults_fd;

/* @device is a descriptor of /dev/userfaultfd, or -1. */
int open_faults(int device);
/* From now on, an access to a page that is away from there waits for the agent. */
int catch_faults(uint64_t start, uint64_t size);
void let_faults_pass(uint64_t start, uint64_t size);
int move_page(uint64_t to, uint64_t from);
void drop_pages(uint64_t start, uint64_t size);
/* Gives new pages to a range that has none. It does not give up for want of memory. */
void fill_pages(uint64_t start, uint64_t size, const void *content);
/* Takes waiting faults, up to @room. Gives their number. */
unsigned int read_faults(struct mw_agent_fault *faults, unsigned int room);

/* doors.c: how the program's threads and the agent keep out of each other's way. */
extern struct unshared unshared;

int open_doors(void);
/* For the program's threads. The first waits for as long as the turnstile is closed. */
void enter_turnstile(struct turnstile *turnstile);
void leave_turnstile(struct turnstile *turnstile);
/* For the agent. Closing fails if threads stay inside for @patience_ns. */
bool close_turnstile(struct turnstile *turnstile, uint64_t patience_ns);
void open_turnstile(struct turnstile *turnstile);
/* Whether a fault at @address comes from a thread that wants to fork. */
bool is_bell(uint64_t address);
/* read_faults(), but a program that comes to the exit by reading all of its memory dismisses the agent too. */
unsigned int take_faults(struct mw_agent_fault *faults, unsigned int room);
/* For the program's threads: returns once the agent has undone everything and is gone. */
void dismiss_agent(long system_call);
/* The call for which it has been dismissed, or -1. */
long dismissal(void);
/* A system call that would change this range dismisses the agent first. */
int guard_range(uint64_t start, uint64_t size);
bool is_guarded(uint64_t start, uint64_t size);

/* anonymous.c */
/* Puts anonymous memory, whose faults are caught, in the place of a file's page, and loses no write. */
int make_anonymous(uint64_t home);

/* code.c */
int add_area(const struct mw_agent_area *area);
/* Gives translated code its last version. */
void retire_area(const struct mw_agent_area *area);
const struct mw_way_back *find_way_back(uint64_t address);
int patch_text(const struct mw_agent_text *text);
/* Returns false if some jump to translated code had to stay. */
bool keep_only_gates(void);
void restore_texts(void);

static inline bool is_switched(const struct mw_agent_area *area)
{
	return area->versions[MW_CODE_ON];
}

/* signals.c */
int wrap_handlers(void);
void unwrap_handlers(void);
/* rt_sigaction(), as if no handler were wrapped. */
long change_action(const uint64_t arguments[4]);

/* switch.c */
int install_plan(const struct mw_agent_plan *plan);
/* -EAGAIN means that a thread is forking, and -EBUSY that a page is pinned. */
int switch_on(void);
void switch_off(void);
bool is_on(void);
/* Whether the repair must be switched off for the thread that has faulted at @address. */
bool needs_rollback(uint64_t address);
void undo_everything(void);

#pragma GCC visibility pop

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A symbol reader is a confined process that looks into a target's files for us, with the rights of one
 * user. Those files may take it over, so its answers are checked like any hostile input.
 * docs/security.md says what it can and cannot do.
 */
#ifndef MW_SYMBOLS_READER_READER_H
#define MW_SYMBOLS_READER_READER_H

#include "symbols/reader/protocol.h"

/**
 * struct mw_reader - our side of one reader; a shared one is never freed, even after its process has ended
 * @failure: why it answers no more, such as "crashed"; NULL while it does
 * @nr_bytes: the memory that its answers take in this process, which is limited
 * @nr_lives: how many more times a failed reader for these @rights may be replaced
 * @patience_ns: for one answer; 0 for that of mw_readers_set_patience()
 * @inherited: it works for the process that we were forked from
 */
struct mw_reader {
	struct mw_rights *rights;
	char *failure;
	size_t nr_bytes;

	pid_t child;
	int socket_fd;
	struct mw_packet packet;
	unsigned int nr_lives;
	uint64_t patience_ns;
	bool inherited;
};

/* Starts one if need be. Never NULL: if it cannot start, or was replaced too often, @failure is set. */
struct mw_reader *mw_reader_for(const struct mw_rights *rights);
/* One that is not shared, and never replaced. The mw_readers_* functions do not know of it. */
struct mw_reader *mw_reader_new(const struct mw_rights *rights, uint64_t patience_ns);
void mw_reader_free(struct mw_reader *reader);

/*
 * A question takes three steps: put its arguments into the packet that this gives, call
 * mw_reader_ask(), and take the answer from the same packet. Nothing that was taken counts unless
 * mw_reader_accept() then returns true. A failed reader's answers are all zeroes.
 */
struct mw_packet *mw_reader_begin(struct mw_reader *reader, enum mw_question question);
void mw_reader_ask(struct mw_reader *reader);
bool mw_reader_accept(struct mw_reader *reader);

/* Whether it is lower-case hex, of a sane length. */
bool mw_is_build_id(const char *text);

/* How long one answer may take. */
void mw_readers_set_patience(uint64_t patience_ns);
/* Why the first of this process's readers that failed did so, or NULL. */
const char *mw_readers_failure(void);
/* Ends them all. exit() does so too, but _exit() or a signal would leave them for init to reap. */
void mw_readers_stop(void);

#endif

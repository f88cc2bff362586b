/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The reader sends each type of a file once, and they are numbered from 1 in that order. A type can
 * refer only to earlier ones, so even a hostile reader cannot send one that contains itself.
 */
#ifndef MW_SYMBOLS_READER_TYPES_H
#define MW_SYMBOLS_READER_TYPES_H

#include "base/table.h"
#include "symbols/reader/packet.h"

/**
 * struct mw_received - what has arrived about one file; all zeroes is nothing
 * @texts: by their hashes
 * @nr_bytes: about what it all takes
 */
struct mw_received {
	MW_DECLARE_VEC(struct mw_type *) types;
	struct mw_table texts;
	size_t nr_bytes;
};

void mw_received_uninit(struct mw_received *received);
/* The next text of @packet, as one that lasts as long as @received. */
const char *mw_receive_text(struct mw_received *received, struct mw_packet *packet);
/* Never Java: its advice and patches count on what only a running JVM's names are sure to have. */
enum mw_language mw_receive_language(struct mw_packet *packet);

/* @datum has a type. @sent gives the numbers of the types sent so far, by their addresses. */
void mw_put_datum(struct mw_packet *packet, struct mw_table *sent, const struct mw_datum *datum);
/* Marks the packet as bad, and gives no type, unless all is as type.h promises. */
void mw_receive_datum(struct mw_received *received, struct mw_packet *packet,
		      struct mw_datum *datum);

#endif

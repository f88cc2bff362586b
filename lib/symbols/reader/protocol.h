/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What memwatch and a reader say to each other. A reader is the very program that started it, so
 * there are no versions. Each packet starts with its kind.
 */
#ifndef MW_SYMBOLS_READER_PROTOCOL_H
#define MW_SYMBOLS_READER_PROTOCOL_H

#include <unistd.h>

#include "symbols/reader/packet.h"
#include "base/rights.h"

/* A process that gets this as its only argument is a reader. It also is its name in ps. */
#define MW_READER_NAME "memwatch-reader"
#define MW_READER_SOCKET STDIN_FILENO

#define MW_MAX_ERRNO 4095
#define MW_MAX_SOURCE_FILE (4 << 20)
/* The most functions inlined at one instruction that an answer lists. The outermost are kept. */
#define MW_MAX_SOURCE_FRAMES 32

/* A "file" is the number that it was opened under, and "calls" are struct mw_activations. */
enum mw_question {
	/* The first one. uid, gid, groups, mw_symbols_are_brief -> errno */
	MW_ASK_CONFINE,
	/* file, fd, root, path -> is ELF, is a runtime, build id */
	MW_ASK_OPEN,
	/* file -> */
	MW_ASK_CLOSE,
	/* file -> enum mw_debug_info */
	MW_ASK_DEBUG_INFO,
	/* file, offset -> count, frames, has a symbol, distance from it */
	MW_ASK_CODE,
	/* file, name -> offset */
	MW_ASK_FUNCTION,
	/* file, offset -> struct mw_stretch */
	MW_ASK_DATA,
	/* file, offset, used at -> datum */
	MW_ASK_GLOBAL,
	/* file, the numbers of struct mw_use, stack, calls, allocation's calls -> datum */
	MW_ASK_IDENTIFY,
	/* file, offset, stack, registers -> found, registers */
	MW_ASK_UNWIND,
	/* root, path, line, column, word -> errno, text */
	MW_ASK_SOURCE,
	/* root, path -> errno, when it was modified, bytes */
	MW_ASK_FILE,
	/* root, path -> errno, 0, a line for each name in it */
	MW_ASK_FOLDER,
	/* fd of a perf map, address -> name */
	MW_ASK_JIT,
	/* fd of its memory, root, where libjvm.so starts and ends, directory, arguments -> is understood */
	MW_ASK_JVM,
	/* read anew, ip, tid, address, write, atomic, registers, stack -> names, start, size, class, where elements start, and as below */
	MW_ASK_JAVA,
	/* -> could be read, the JVM's count of collections */
	MW_ASK_COLLECTIONS,
	MW_NR_QUESTIONS,
};

enum mw_reply {
	MW_REPLY_ANSWER,
	/* Ahead of the answer, since a reader has no network. build id -> fd */
	MW_REPLY_DOWNLOAD,
};

/* serve.c: the whole life of a reader. */
__attribute__((noreturn)) void mw_reader_serve(void);

/* confine.c: gives up all rights but to read files, irreversibly. 0 or a negative errno. */
int mw_reader_confine(const struct mw_rights *rights);

/* texts.c; the caller frees the results. */

/*
 * A line without the blanks around it; NULL if it is blank, or there is no such line. A long one is
 * cut to the part around @column or, if that is 0, around @word, which may be NULL.
 */
char *mw_read_source_line(int fd, uint64_t number, uint64_t column, const char *word);
/* The function at @address by a JIT's perf map, or NULL. */
char *mw_read_jit_map(int fd, uint64_t address);

/* whole_files.c */
void mw_answer_file(struct mw_packet *question, struct mw_packet *answer);
void mw_answer_folder(struct mw_packet *question, struct mw_packet *answer);

/* download.c: the debug file from a server in $DEBUGINFOD_URLS or their cache. Negative if none. */
int mw_debuginfod_open(const char *build_id);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sentences of a report, with no layout, for the text and the HTML report alike. A string that is
 * not const is the caller's to free, and is NULL if there is nothing to say.
 */
#ifndef MW_REPORT_TEXT_WORDS_H
#define MW_REPORT_TEXT_WORDS_H

#include "finding/account.h"

const char *mw_words_title(const struct mw_finding *finding);
/* The title, the subject and the cost, on one line. */
char *mw_words_headline(const struct mw_finding *finding);
/* Such as "in the global `hits`, at queue.c:31 in push". */
char *mw_words_subject(const struct mw_finding *finding);
/* Such as "up to 40% of CPU time". */
char *mw_words_cost(const struct mw_finding *finding);
/* What happens, as its kind describes it. */
char *mw_words_story(const struct mw_finding *finding);
char *mw_words_evidence(const struct mw_finding *finding);
/* What can be done without a recompile. */
char *mw_words_repair(const struct mw_finding *finding);
char *mw_words_gain(const struct mw_finding *finding);
/* What was moved, and what that was measured to gain. These two are not whole sentences. */
char *mw_words_remapped(const struct mw_remapping *remapping);
char *mw_words_measured_gain(const struct mw_remapping *remapping);

/* @field may be NULL. */
char *mw_words_object(const struct mw_object *object, const char *field);
char *mw_words_object_of(const struct mw_finding *finding);
/* Such as "queue.c:31 in push". */
char *mw_words_place(const struct mw_location *location);
char *mw_words_loader(const struct mw_loader *loader);
/* Such as "starts the block on a line"; NULL for MW_REPAIR_NONE. */
const char *mw_words_effect(enum mw_repair_method method);

/* In lower case with its article, such as "a mutex"; NULL if it is unknown. */
const char *mw_words_role(enum mw_role role);
/* For a lock: what its cost is made of. */
char *mw_words_lock_cost(const struct mw_finding *finding);
/* Such as "2 threads named worker at queue.c:31 (90%); ...". */
char *mw_words_parties(const struct mw_finding *finding, const struct mw_parties *parties);
/* The names of its threads and their ids, if any has a name of its own. */
char *mw_words_threads(const struct mw_finding *finding);
/* Such as "push (queue.c:31) < main (main.c:9)". */
char *mw_words_call_path(const struct mw_call_path *path);
/* The commonest paths to the place of @access, in all threads, each with its share. The caller frees all. */
struct mw_texts mw_words_callers(const struct mw_finding *finding,
				 const struct mw_finding_access *access);
/* For an access by the kernel, such as "in pread64, for queue.c:31 in push". */
char *mw_words_origin(const char *entry, const struct mw_location *origin);

/* A row of a line's picture: one thread, or many that do the same. @first is one of their accesses. */
struct mw_thread_row {
	char *label;
	const struct mw_finding_access *first;
	size_t nr_threads;
	__uint128_t reads;
	__uint128_t writes;
};

struct mw_thread_rows {
	MW_DECLARE_VEC(struct mw_thread_row) list;
};

struct mw_thread_rows mw_words_thread_rows(const struct mw_finding *finding);
void mw_thread_rows_uninit(struct mw_thread_rows *rows);

/* Such as "at queue.c:31 in push", after the object if that is known. */
char *mw_words_suspect_place(const struct mw_finding *suspect);
/* Such as "4% of CPU time". */
char *mw_words_suspect_cost(const struct mw_finding *suspect);
/* A clause in lower case: why it is undecided. */
const char *mw_words_suspect_reason(const struct mw_finding *suspect);

/* Both are in lower case. mw_account_percents() gives the figures to go with them. */
struct mw_share_words {
	const char *label;
	const char *meaning;
};

extern const struct mw_share_words mw_words_shares[MW_NR_SHARES];
/* To follow the shares: sentences on the time in the kernel, and on how many threads ran at once. */
char *mw_words_running(const struct mw_account *account);
/* In place of all that, unless mw_account_is_whole(). */
char *mw_words_no_account(const struct mw_report *report);

/* These write "Socket 1", and such as " 9.50 GB/s read, 2.10 GB/s written". */
void mw_tell_socket(FILE *out, unsigned int socket, bool sockets_summed);
void mw_tell_load(FILE *out, const struct mw_metrics *metrics);

/* @lead is a label such as "Samples:", padded to line up with the others, or empty. */
struct mw_paragraph {
	const char *lead;
	char *text;
};

struct mw_paragraphs {
	MW_DECLARE_VEC(struct mw_paragraph) list;
};

/* Such as "3 threads in 1 process, watched for 0.7 s". */
char *mw_words_target(const struct mw_report *report);
struct mw_paragraphs mw_words_verdict(const struct mw_report *report);
/* Where the time in the kernel goes, or what it takes to know, if that is much. */
struct mw_paragraphs mw_words_kernel_time(const struct mw_report *report);
/* What came of `run --fix`. */
struct mw_paragraphs mw_words_repairs(const struct mw_report *report);
/* What was checked and how, and the warnings. The gate is not among them. */
struct mw_paragraphs mw_words_method(const struct mw_report *report);
void mw_paragraphs_uninit(struct mw_paragraphs *paragraphs);

#endif

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Addresses move with every run, and ids, offsets and line numbers with every build. So findings of
 * two builds are compared by fingerprints of their names, and the rest only chooses among equals.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "finding/identity.h"
#include "symbols/short_name.h"

/* Older reports have only so much of a source line. */
#define OLD_EXCERPT_BYTES 72

enum trait {
	/* Of the data. Findings that both know one of these, and differ in it, are not the same. */
	VARIABLE,
	TYPE,
	ALLOCATING_FILE,
	NR_DECISIVE_TRAITS,

	ALLOCATION = NR_DECISIVE_TRAITS,
	FIELD,
	ID,
	SITE,
	FUNCTION,
	NAMELESS_CODE,
	SOURCE,
	PROCESS,
	KIND,
	NR_TRAITS,
};

#define OF_BUILD (1U << ID | 1U << SITE)
#define OF_CODE (OF_BUILD | 1U << FUNCTION | 1U << NAMELESS_CODE)
#define OF_OBJECT (1U << VARIABLE | 1U << ALLOCATION)

/* The hash has the trait in it. */
struct mark {
	uint64_t hash;
	enum trait trait;
};

/**
 * struct print - the fingerprint of a finding
 * @marks: sorted by hash
 * @known: a bit for each trait among them
 * @only_process: its report is about a single process
 * @partner: in the other report
 */
struct print {
	const struct mw_finding *finding;
	MW_DECLARE_VEC(struct mark) marks;
	unsigned int known;
	unsigned long allocation_line;
	bool only_process;
	const struct mw_finding *partner;
};

struct prints {
	MW_DECLARE_VEC(struct print) list;
};

/* @distance is between the source lines that allocate their objects. */
struct candidate {
	struct print *before;
	struct print *after;
	unsigned int likeness;
	unsigned long distance;
};

static void mark(struct print *print, enum trait trait, const char *text, uint64_t salt)
{
	if (!text)
		return;
	*mw_vec_push(&print->marks) =
		(struct mark){ mw_hash_text(mw_hash(trait, salt), text), trait };
	print->known |= 1U << trait;
}

/* The length of the part of a name at @text that differs from build to build, or from run to run. */
static size_t span_unstable(const char *text)
{
	static const char *const clones[] = { ".constprop", ".isra",	 ".part",
					      ".cold",	    ".lto_priv", "._omp_fn",
					      ".llvm",	    ".__uniq",	 ".localalias" };

	/* The number of a clone, of a static variable or of a JVM's lambda class, or its address. */
	if (strchr(".$/", *text) && isdigit((unsigned char)text[1]))
		return 1 + strspn(text + 1, text[2] == 'x' ? "x0123456789abcdef" : "0123456789");
	for (size_t i = 0; i < ARRAY_SIZE(clones); i++)
		if (mw_text_starts_with(text, clones[i]) && strchr(".", text[strlen(clones[i])]))
			return strlen(clones[i]);
	return 0;
}

/* Leaves out indexes, bounds and a compiler's suffixes. Other dots are part of a Go or Java name. */
static void mark_stem(struct print *print, enum trait trait, const char *name)
{
	char *stem = mw_strdup(name), *end = stem;

	while (name && *name) {
		size_t skipped = trait == FUNCTION || trait == VARIABLE ? span_unstable(name) : 0;

		if (!skipped)
			*end++ = *name;
		if (*name == '[')
			name += strspn(name + 1, "0123456789");
		else if (*name == '(' && trait == FIELD)
			name += strspn(name + 1, "0123456789-:,");
		name += skipped ?: 1;
	}
	if (stem)
		*end = '\0';
	mark(print, trait, stem, 0);
	free(stem);
}

/* Older reports have names in full, and do not say in which language. */
static void mark_name(struct print *print, enum trait trait, const char *name)
{
	static const enum mw_language languages[] = { MW_LANGUAGE_CXX, MW_LANGUAGE_RUST };

	for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
		char *shorter =
			(trait == FIELD ? mw_short_field_name : mw_short_name)(name, languages[i]);

		mark_stem(print, trait, shorter);
		free(shorter);
	}
}

static void mark_source(struct print *print, const char *excerpt)
{
	char start[OLD_EXCERPT_BYTES + 1];

	snprintf(start, sizeof(start), "%s", excerpt ?: "");
	mark(print, SOURCE, excerpt ? start : NULL, 0);
}

/* "queue.c:64", or without debug information a function or module and an offset. */
static void mark_allocation(struct print *print, const char *site)
{
	const char *colon = site ? strrchr(site, ':') : NULL;
	unsigned long line = colon ? strtoul(colon + 1, NULL, 10) : 0;
	char *file;

	mark(print, ALLOCATION, site, 0);
	if (!line)
		return;
	file = mw_must(strndup(site, colon - site));
	mark(print, ALLOCATING_FILE, file, 0);
	print->allocation_line = print->allocation_line ?: line;
	free(file);
}

static int by_hash(const void *left, const void *right)
{
	return mw_compare(((const struct mark *)left)->hash, ((const struct mark *)right)->hash);
}

/* In reports from before the key `site`, all findings in JIT code have one id. */
static bool has_own_id(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (!access->location.module && !finding->site)
			return false;
	return finding->id;
}

static struct print take_print(const struct mw_finding *finding)
{
	const struct mw_object *object = &finding->object;
	struct print print = { finding };

	if (has_own_id(finding))
		mark(&print, ID, "", finding->id);
	if (finding->site)
		mark(&print, SITE, "", finding->site);
	mark(&print, KIND, mw_finding_kind_name(finding), 0);
	mark(&print, PROCESS, finding->process_name, 0);
	mark_name(&print, VARIABLE, object->name);
	/* Of two neighbours on a line, either may be given as the object. */
	if (!object->name && finding->scope != MW_SCOPE_INTER_OBJECT)
		mark_name(&print, TYPE, object->type);
	mark_allocation(&print, object->allocated_at);
	mw_vec_for_each(access, &finding->accesses) {
		const struct mw_location *location = &access->location;

		mark_name(&print, VARIABLE, access->object.name);
		mark_allocation(&print, access->object.allocated_at);
		mark_name(&print, FIELD, access->field);
		mark_name(&print, FUNCTION, location->function);
		mark_source(&print, location->excerpt);
		if (!location->function)
			mark(&print, NAMELESS_CODE, location->module, location->module_offset);
	}
	mw_vec_sort(&print.marks, by_hash);
	return print;
}

/* A bit for each trait of which they have a value in common. */
static unsigned int shared_traits(const struct print *a, const struct print *b)
{
	unsigned int shared = 0;

	for (size_t i = 0, j = 0; i < a->marks.count && j < b->marks.count;) {
		int order = by_hash(&a->marks.items[i], &b->marks.items[j]);

		shared |= (unsigned int)!order << a->marks.items[i].trait;
		i += order <= 0;
		j += order >= 0;
	}
	return shared;
}

static bool of_one_detector(const struct mw_finding *a, const struct mw_finding *b)
{
	return mw_detector_of(a->kind) == mw_detector_of(b->kind) &&
	       mw_text_equal(a->unknown_kind, b->unknown_kind);
}

static bool name_different_data(const struct print *a, const struct print *b, unsigned int shared)
{
	return a->known & b->known & ~shared & ((1U << NR_DECISIVE_TRAITS) - 1);
}

static bool same_by_names(const struct print *a, const struct print *b)
{
	enum mw_kind kind = a->finding->kind;
	unsigned int shared = shared_traits(a, b);

	/* Stall counters judge a process as a whole. */
	if ((a->finding->dram.evidence | b->finding->dram.evidence) & MW_BY_STALL_COUNTERS)
		return shared >> PROCESS & 1 || (a->only_process && b->only_process);
	if (name_different_data(a, b, shared))
		return false;
	/* Within one build, no line has moved. */
	if (shared >> SITE & 1 && (a->known & b->known & ~shared) >> ALLOCATION & 1)
		return false;
	if (kind == MW_MEMORY_BOUND)
		return shared & (OF_CODE | OF_OBJECT | 1U << FIELD);
	if (!mw_kind_is_sharing(kind))
		return shared & OF_CODE;
	/* One function may well contend for two lines of one struct. */
	return shared & (a->known & b->known & 1U << FIELD ? 1U << FIELD | 1U << SOURCE | OF_BUILD :
							     OF_CODE);
}

/* What only one of the two knows makes no difference. */
static bool may_agree(const char *a, const char *b)
{
	return !a || !b || !strcmp(a, b);
}

static bool same_by_code(const struct mw_finding *a, const struct mw_finding *b)
{
	mw_vec_for_each(ours, &a->accesses)
		mw_vec_for_each(theirs, &b->accesses)
			if (mw_same_source(&ours->location, &theirs->location) &&
			    may_agree(ours->object.name, theirs->object.name) &&
			    may_agree(ours->object.allocated_at, theirs->object.allocated_at))
				return true;
	return false;
}

static bool ranges_overlap(const struct mw_dram_facts *a, const struct mw_dram_facts *b)
{
	mw_vec_for_each(ours, &a->ranges)
		mw_vec_for_each(theirs, &b->ranges)
			if (ours->start < theirs->end && theirs->start < ours->end)
				return true;
	return false;
}

/* Blocks are one object if the same line allocated them, and may be if that is unknown. */
static bool may_be_one_object(const struct mw_object *a, const struct mw_object *b)
{
	return a->storage == b->storage &&
	       (a->storage != MW_STORAGE_KERNEL || may_agree(a->type, b->type)) &&
	       (a->storage == MW_STORAGE_STACK || mw_text_equal(a->name, b->name)) &&
	       may_agree(a->allocated_at, b->allocated_at);
}

/* An id is not enough: it changes whenever the samples miss a writer, or an object's name. */
static bool same_by_addresses(const struct mw_finding *a, const struct mw_finding *b)
{
	if (!mw_kind_is_sharing(a->kind) && !a->reason)
		return mw_text_equal(a->dram.function, b->dram.function) &&
		       ranges_overlap(&a->dram, &b->dram);
	if (a->line_address && a->line_address == b->line_address)
		return true;
	if (!may_be_one_object(&a->object, &b->object))
		return false;
	/* The same code contends for another line of the object. */
	mw_vec_for_each(ours, &a->accesses)
		mw_vec_for_each(theirs, &b->accesses)
			if (mw_same_source(&ours->location, &theirs->location))
				return true;
	return false;
}

/* The prints need their marks only for MW_ANY_BUILD. */
static bool are_same(const struct print *ours, const struct print *theirs, enum mw_span span)
{
	const struct mw_finding *a = ours->finding, *b = theirs->finding;

	if (mw_kinds[a->kind]->scope != mw_kinds[b->kind]->scope)
		return false;
	if (mw_kind_is_of_socket(a->kind))
		return of_one_detector(a, b) && a->dram.socket == b->dram.socket;
	/* A repair can leave another detector's finding in its place, or a mere measurement. */
	if (span == MW_ONE_BUILD)
		return same_by_code(a, b);
	if (!of_one_detector(a, b))
		return false;
	if (span == MW_ONE_RUN)
		return (a->id && a->id == b->id) || same_by_addresses(a, b);
	return same_by_names(ours, theirs);
}

bool mw_findings_same(const struct mw_finding *a, const struct mw_finding *b, enum mw_span span)
{
	struct print ours = span == MW_ANY_BUILD ? take_print(a) : (struct print){ a };
	struct print theirs = span == MW_ANY_BUILD ? take_print(b) : (struct print){ b };
	bool same = are_same(&ours, &theirs, span);

	mw_vec_free(&ours.marks);
	mw_vec_free(&theirs.marks);
	return same;
}

static struct prints take_prints(const struct mw_report *report)
{
	struct prints prints = {};

	mw_vec_for_each(finding, &report->findings.list) {
		struct print *print = mw_vec_push(&prints.list);

		*print = take_print(finding);
		print->only_process = report->nr_processes == 1;
	}
	return prints;
}

static void prints_uninit(struct prints *prints)
{
	mw_vec_for_each(print, &prints->list)
		mw_vec_free(&print->marks);
	mw_vec_free(&prints->list);
}

static int likeliest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->likeness != b->likeness)
		return mw_compare(b->likeness, a->likeness);
	if (a->distance != b->distance)
		return mw_compare(a->distance, b->distance);
	return mw_compare(a->before, b->before) ?: mw_compare(a->after, b->after);
}

static void find_partners(struct prints *before, struct prints *after)
{
	MW_DECLARE_VEC(struct candidate) candidates = {};

	mw_vec_for_each(a, &before->list)
		mw_vec_for_each(b, &after->list)
			if (are_same(a, b, MW_ANY_BUILD))
				*mw_vec_push(&candidates) = (struct candidate){
					a, b, __builtin_popcount(shared_traits(a, b)),
					mw_distance(a->allocation_line, b->allocation_line)
				};
	mw_vec_sort(&candidates, likeliest_first);
	mw_vec_for_each(pair, &candidates) {
		if (pair->before->partner || pair->after->partner)
			continue;
		pair->before->partner = pair->after->finding;
		pair->after->partner = pair->before->finding;
	}
	mw_vec_free(&candidates);
}

struct mw_pairs mw_findings_pair_off(const struct mw_report *before, const struct mw_report *after)
{
	struct prints old = take_prints(before), new = take_prints(after);
	struct mw_pairs pairs = {};

	find_partners(&old, &new);
	mw_vec_for_each(print, &new.list)
		*mw_vec_push(&pairs.list) = (struct mw_pair){ print->partner, print->finding };
	mw_vec_for_each(print, &old.list)
		if (!print->partner)
			*mw_vec_push(&pairs.list) = (struct mw_pair){ print->finding, NULL };
	prints_uninit(&old);
	prints_uninit(&new);
	return pairs;
}

bool mw_findings_share_an_object(const struct mw_finding *a, const struct mw_finding *b)
{
	const struct mw_object *ours = &a->object, *theirs = &b->object;

	if (a == b)
		return true;
	return of_one_detector(a, b) && (ours->name || ours->type || ours->allocated_at) &&
	       mw_text_equal(ours->name, theirs->name) && mw_text_equal(ours->type, theirs->type) &&
	       mw_text_equal(ours->allocated_at, theirs->allocated_at);
}

static bool is_nameless(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->location.function)
			return false;
	return !mw_kind_is_of_socket(finding->kind);
}

bool mw_findings_lack_names(const struct mw_finding *a, const struct mw_finding *b)
{
	return of_one_detector(a, b) && (is_nameless(a) || is_nameless(b));
}

static bool share_a_module(const struct mw_finding *a, const struct mw_finding *b)
{
	mw_vec_for_each(ours, &a->accesses)
		mw_vec_for_each(theirs, &b->accesses)
			if (mw_text_equal(ours->location.module, theirs->location.module))
				return true;
	return false;
}

/* Little may be known of a suspect, so any likeness of code or data counts, unless a name differs. */
static bool may_be_at(const struct print *finding, const struct print *suspect)
{
	unsigned int shared = shared_traits(finding, suspect);

	if (name_different_data(finding, suspect, shared))
		return false;
	if (shared & (OF_CODE | OF_OBJECT | 1U << FIELD | 1U << SOURCE))
		return true;
	return (is_nameless(finding->finding) || is_nameless(suspect->finding)) &&
	       share_a_module(finding->finding, suspect->finding);
}

const struct mw_finding *mw_suspect_like(const struct mw_report *report,
					 const struct mw_finding *finding)
{
	const struct mw_finding *found = NULL;
	struct print ours;

	/* Suspects are suspected of sharing, and cast no doubt on what other detectors say. */
	if (!mw_kind_is_sharing(finding->kind))
		return NULL;
	ours = take_print(finding);
	for (size_t i = 0; i < report->suspects.list.count && !found; i++) {
		struct print theirs = take_print(&report->suspects.list.items[i]);

		found = may_be_at(&ours, &theirs) ? theirs.finding : NULL;
		mw_vec_free(&theirs.marks);
	}
	mw_vec_free(&ours.marks);
	return found;
}

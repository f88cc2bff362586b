// SPDX-License-Identifier: GPL-2.0-only
/* Java has no linker, allocator or alignment that a program controls, so most diagnoses differ too. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/advice/java.h"
#include "explain/advice/language.h"
#include "symbols/jvm/names.h"

#define CONTENDED \
	"@jdk.internal.vm.annotation.Contended, which needs --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED to compile and -XX:-RestrictContended to take effect"

#define say mw_advice_add

static char *alignment(unsigned int line_size)
{
	return mw_format("%u bytes of padding on each side", line_size);
}

static void set_cost(struct mw_finding *finding, uint64_t bytes, const char *per)
{
	finding->fix.extra_bytes = bytes;
	finding->fix.per = per;
	say(finding, " That costs %" PRIu64 " bytes per %s.", bytes, per);
}

static void print_pads(FILE *out, const struct java_padding *padding, unsigned int line_size,
		       unsigned int *next)
{
	char *pads = java_declare_pads(padding->member->type, padding->access->datum.is_variable,
				       line_size, next);

	fprintf(out, "    %s\n", pads);
	free(pads);
}

/* Shows the first class only. An anonymous one has a tag such as "Cart$1", which still is a name. */
static char *declare_padded(const struct java_paddings *plan, unsigned int line_size)
{
	const struct mw_type *type = plan->list.items->access->datum.type;
	unsigned int next = 1;
	char *text = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	fprintf(out, "class %s {\n", type->tag);
	mw_vec_for_each(padding, &plan->list) {
		if (!mw_text_equal(padding->access->datum.type->name, type->name))
			continue;
		if (padding->before)
			print_pads(out, padding, line_size, &next);
		fprintf(out, "    %s%s;\n", padding->access->datum.is_variable ? "static " : "",
			padding->member->declaration);
		if (padding->after)
			print_pads(out, padding, line_size, &next);
	}
	fputs("    /* ... */\n}\n", out);
	fclose(out);
	return mw_must(text);
}

static void pad_own_fields(struct mw_finding *finding)
{
	struct java_paddings plan = java_plan_padding(finding);
	bool is_static = plan.list.count && plan.list.items->access->datum.is_variable;
	uint64_t bytes = 0;

	if (!plan.list.count)
		return;
	say(finding, " Put unused fields of the same type on both sides of");
	mw_vec_for_each(padding, &plan.list) {
		const struct mw_type *type = padding->member->type;
		char *name = mw_text_copy(padding->member->name);

		say(finding, "%s `%s`", padding == plan.list.items ? "" : " and", name);
		*mw_vec_push(&finding->fix.field_order) = (struct mw_proposed_field){ name, true };
		bytes += type->size * java_nr_pads(type, finding->line_size) *
			 (padding->before + padding->after);
	}
	say(finding,
	    "; HotSpot sorts fields by size, so padding of another type would not stay there.");
	set_cost(finding, bytes, is_static ? "program" : "object");
	/* HotSpot ignores the annotation on a static field. */
	if (!is_static)
		say(finding, " Or annotate each with " CONTENDED ".");
	finding->fix.code = declare_padded(&plan, finding->line_size);
	mw_vec_free(&plan.list);
}

static void pad_field(struct mw_finding *finding, const struct layout *layout, const char *fields)
{
	pad_own_fields(finding);
}

static void align_block(struct mw_finding *finding, const struct mw_type *type, uint64_t size)
{
	say(finding, " Pad their class with unused fields, or annotate it with " CONTENDED ".");
}

static void shard(struct mw_finding *finding, const struct mw_type *type)
{
	say(finding, " java.util.concurrent.atomic.LongAdder has such shards.");
}

static bool is_in_atomic_array(const struct mw_finding_access *access)
{
	return mw_text_starts_with(access->location.via ?: "", "java.util.concurrent.atomic.");
}

static uint64_t elements_a_line(const struct mw_finding *finding,
				const struct mw_finding_access *access)
{
	return max(finding->line_size / java_member_of(access)->type->element->size, 1);
}

static void advise_slots(struct mw_finding *finding, const struct pattern *pattern)
{
	uint64_t stride = elements_a_line(finding, pattern->a);

	say(finding,
	    "Threads write neighbouring elements of one array, such as `%s` and `%s`. Give each a cache line of its own: make the array (n + 1) * %" PRIu64
	    " long, and keep element i at (i + 1) * %" PRIu64
	    ". The first line stays empty, since every bounds check reads the array's length there.",
	    pattern->a->field, pattern->b->field, stride, stride);
	set_cost(finding, finding->line_size - finding->line_size / stride, "element");
	if (finding->kind == MW_FALSE_SHARING && !pattern->a->atomic &&
	    !is_in_atomic_array(pattern->a))
		say(finding, " Working in a local variable, and storing it once, costs nothing.");
	else if (pattern->a->update == MW_UPDATE_COUNTS)
		say(finding, " If only their sum matters, one LongAdder does all this.");
}

static void advise_array_ends(struct mw_finding *finding, const struct pattern *pattern)
{
	uint64_t margin = elements_a_line(finding, pattern->a);

	if (java_same_object(pattern->a, pattern->b))
		say(finding,
		    "Every bounds check reads `%s`, which shares a cache line with the first elements, so each write to `%s` slows all users of the array.",
		    pattern->b->field, pattern->a->field);
	else
		say(finding, "`%s` shares a cache line with `%s`, of the object beside that array.",
		    pattern->a->field, pattern->b->field);
	say(finding,
	    " Leave %" PRIu64 " elements unused at each end: make the array n + %" PRIu64
	    " long, and keep element i at i + %" PRIu64 ".",
	    margin, 2 * margin, margin);
	set_cost(finding, 2 * (uint64_t)finding->line_size, "array");
}

static void advise_elements(struct mw_finding *finding, struct pattern *pattern)
{
	bool is_element = java_data_of(pattern->b) == JAVA_ELEMENT;

	if (!is_element || !java_same_object(pattern->a, pattern->b)) {
		advise_array_ends(finding, pattern);
	} else if (pattern->b->write) {
		pattern->shape = MW_SHAPE_THREAD_SLOTS;
		advise_slots(finding, pattern);
	} else {
		say(finding,
		    "`%s` is only read, but each write to `%s` takes it from its readers. Keep what is written in another array, or at least %" PRIu64
		    " elements away.",
		    pattern->b->field, pattern->a->field, elements_a_line(finding, pattern->a));
	}
}

static void say_clash(struct mw_finding *finding, const struct pattern *pattern)
{
	const char *a = pattern->a->field, *b = pattern->b->field;

	if (!java_same_object(pattern->a, pattern->b) && !strcmp(a, b))
		say(finding,
		    "The JVM has put two objects on one cache line, and threads use `%s` in each.",
		    a);
	else if (!java_same_object(pattern->a, pattern->b))
		say(finding,
		    "The JVM has put two objects on one cache line, so writes to `%s` take it from threads that use `%s`.",
		    a, b);
	else if (pattern->b->write)
		say(finding, "`%s` and `%s` are written independently, and share a cache line.", a,
		    b);
	else
		say(finding, "`%s` is only read, but each write to `%s` takes it from its readers.",
		    b, a);
}

/* Of the JDK's classes, a subclass can pad only those that keep their state in the object itself. */
static void pad_library_object(struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_type *type = pattern->a->datum.type;
	bool is_lock = !strcmp(type->name, "java.lang.Object");
	unsigned int next = 1;
	char *tail;

	if (!type->system) {
		say(finding,
		    " Add unused fields to `%s`, so that the next object starts on another line.",
		    type->tag);
	} else if (is_lock ||
		   (mw_text_starts_with(type->name, "java.util.concurrent.atomic.Atomic") &&
		    !strchr(type->name, '$'))) {
		tail = java_declare_tail(finding->line_size, &next);
		say(finding, " Make each %s from a subclass that adds unused fields.", type->tag);
		finding->fix.code = mw_format("class Padded%s extends %s {\n    %s\n}\n",
					      is_lock ? "Lock" : type->tag, type->name, tail);
		free(tail);
	} else {
		say(finding,
		    " A program cannot pad %s. Have each thread create the objects that it uses, since each thread allocates from a buffer of its own; a collection may yet bring them together.",
		    type->name);
		return;
	}
	set_cost(finding, finding->line_size - sizeof(uint64_t), "object");
}

static void advise_object(struct mw_finding *finding, struct pattern *pattern)
{
	enum java_data data = java_data_of(pattern->a);

	say_clash(finding, pattern);
	if (data == JAVA_OWN_FIELD) {
		pad_own_fields(finding);
	} else if (!java_same_object(pattern->a, pattern->b)) {
		pad_library_object(finding, pattern);
	} else if (data == JAVA_HEADER) {
		pattern->shape = MW_SHAPE_LOCK_BESIDE_DATA;
		say(finding,
		    " `synchronized` writes the object's header. Synchronize on another, padded object, or move the fields that are used without the lock into one.");
	} else {
		pattern->shape = MW_SHAPE_UNKNOWN;
		say(finding,
		    " A program cannot rearrange %s. Use it less often, or give each thread one of its own.",
		    pattern->a->datum.type->name);
	}
}

/* Two writers come before a writer and a reader, and one object before two. */
static int rank_of(const struct mw_finding_access *a, const struct mw_finding_access *b)
{
	if (!a->write || a->tid == b->tid || !java_member_of(a) || !java_member_of(b) ||
	    mw_byte_mask(a->offset, a->size) & mw_byte_mask(b->offset, b->size))
		return 0;
	return 1 + 4 * b->write + 2 * java_same_object(a, b) + (java_data_of(a) == JAVA_OWN_FIELD);
}

static bool advise_clash(struct mw_finding *finding, struct pattern *pattern)
{
	struct pattern best = {};
	int best_rank = 0;

	mw_vec_for_each(a, &finding->accesses) {
		mw_vec_for_each(b, &finding->accesses) {
			int rank = rank_of(a, b);

			if (rank > best_rank)
				best = (struct pattern){ .a = a, .b = b, .type = a->datum.type };
			best_rank = max(best_rank, rank);
		}
	}
	if (!best.a)
		return false;
	if (!java_same_object(best.a, best.b))
		best.shape = MW_SHAPE_SEPARATE_ALLOCATIONS;
	else
		best.shape = best.b->write ? MW_SHAPE_INDEPENDENT_FIELDS :
					     MW_SHAPE_READ_MOSTLY_BESIDE_HOT;
	*pattern = best;
	(java_data_of(best.a) == JAVA_ELEMENT ? advise_elements : advise_object)(finding, pattern);
	return true;
}

static void advise_cards(struct mw_finding *finding, const struct mw_finding_access *access)
{
	say(finding,
	    "Each store of a reference also marks a byte in the garbage collector's card table, where one cache line stands for 32 KiB of the heap.");
	if (strcmp(access->datum.type->name, MW_JAVA_CONDITIONAL_CARDS) != 0)
		say(finding,
		    " Start the JVM with -XX:+UseCondCardMark, so that a card that is marked already is only read.");
	else
		say(finding,
		    " Store references less often, or into objects that lie further apart.");
}

/* What the JVM keeps for itself is in no layout of the program's. */
static bool advise_runtime(struct mw_finding *finding, struct pattern *pattern)
{
	mw_vec_for_each(access, &finding->accesses) {
		enum java_data data = access->write ? java_data_of(access) : JAVA_UNKNOWN;

		if (data == JAVA_CARD)
			advise_cards(finding, access);
		else if (data == JAVA_MONITOR)
			say(finding,
			    "The threads contend for the monitor that `synchronized` takes, `%s`, so padding will not help. Do more work each time that it is taken, split the data into parts with a lock each, or count with a LongAdder.",
			    access->field);
		else if (data == JAVA_SUPER_CACHE)
			say(finding,
			    "The JVM remembers the last interface that it has checked %s for, and the threads keep replacing that. Test and cast such objects to one interface only, or to their class. JDK 23 and later do without that cache.",
			    access->datum.type->name);
		else
			continue;
		*pattern = (struct pattern){ data == JAVA_MONITOR ? MW_SHAPE_HOT_LOCK :
								    MW_SHAPE_UNKNOWN,
					     access };
		return true;
	}
	return false;
}

/* A lock of the JDK's has several fields, but is one thing to the program. */
static bool advise_lock(struct mw_finding *finding, struct pattern *pattern)
{
	const struct mw_finding_access *lock = NULL;

	mw_vec_for_each(access, &finding->accesses) {
		if (!access->write || !java_member_of(access))
			continue;
		if (!access->datum.type->lock || (lock && !java_same_object(lock, access)))
			return false;
		lock = lock && (lock->atomic || !access->atomic) ? lock : access;
	}
	if (!lock || finding->kind == MW_FALSE_SHARING)
		return false;
	*pattern = (struct pattern){ MW_SHAPE_HOT_LOCK, lock };
	say(finding,
	    "The threads contend for one lock, `%s`, so padding will not help. Do more work each time that it is taken, or split the data into parts with a lock each.",
	    lock->datum.holder ?: lock->datum.type->tag);
	if (strstr(lock->datum.type->name, "ReadWriteLock"))
		say(finding, " Readers write to it too; StampedLock.tryOptimisticRead() does not.");
	return true;
}

static bool advise_counter(struct mw_finding *finding, const struct pattern *pattern)
{
	if (pattern->shape != MW_SHAPE_HOT_COUNTER || !java_member_of(pattern->a))
		return false;
	say(finding,
	    "The threads all add to one counter, `%s`, so padding will not help. Use a java.util.concurrent.atomic.LongAdder, which gives contending threads a cell each, and call sum() to read it. If each new value is needed, as for ids, take them in batches.",
	    pattern->a->field);
	set_cost(finding, 2 * (uint64_t)finding->line_size, "thread");
	finding->fix.code = mw_strdup(
		"class Counter {\n    final java.util.concurrent.atomic.LongAdder count = new java.util.concurrent.atomic.LongAdder();\n}\n");
	return true;
}

static bool advise(struct mw_finding *finding, struct pattern *pattern)
{
	if (advise_runtime(finding, pattern) || advise_lock(finding, pattern)) {
		finding->fix.keeps_true_sharing = false;
		return true;
	}
	if (pattern->needs_copies)
		return false;
	switch (pattern->shape) {
	case MW_SHAPE_INTERLEAVED_ELEMENTS:
	case MW_SHAPE_SHORT_ROWS:
	case MW_SHAPE_QUEUE_INDICES:
	case MW_SHAPE_UNCHANGED_STORE:
		return false;
	default:
		return !pattern->b && finding->kind != MW_FALSE_SHARING ?
			       advise_counter(finding, pattern) :
			       advise_clash(finding, pattern);
	}
}

const struct mw_language_advice mw_java_advice = {
	.advise = advise,
	.alignment = alignment,
	.reorders_fields = true,
	.pad_field = pad_field,
	.align_block = align_block,
	.shard = shard,
	.walks = { .huge_pages = "start the JVM with -XX:+UseTransparentHugePages" },
};

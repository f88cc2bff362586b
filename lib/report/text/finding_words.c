// SPDX-License-Identifier: GPL-2.0-only
/* What there is to say of one finding. */
#include <inttypes.h>

#include "base/text.h"
#include "report/text/words.h"

#define LARGE_OBJECT (1 << 20)
#define GIGA 1e9

const char *mw_words_title(const struct mw_finding *finding)
{
	return mw_kinds[finding->kind]->title ?: finding->unknown_kind;
}

char *mw_words_object(const struct mw_object *object, const char *field)
{
	static const char *const places[MW_NR_STORAGES] = {
		[MW_STORAGE_UNKNOWN] = "memory of unknown origin",
		[MW_STORAGE_GLOBAL] = "a global variable with no symbol",
		[MW_STORAGE_HEAP] = "heap memory",
		[MW_STORAGE_STACK] = "a thread's stack",
		[MW_STORAGE_SHARED] = "shared memory",
		[MW_STORAGE_FILE] = "a mapped file",
		[MW_STORAGE_KERNEL] = "the kernel",
	};
	const char *name = object->name, *type = object->type;
	char *text = NULL, size[MW_SHORT_TEXT + 8];
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	if (name)
		fprintf(out, "the %s `%s`",
			object->storage == MW_STORAGE_STACK ? "local" : "global", name);
	else if (field || type)
		fprintf(out, "`%s` in %s", field ?: type, places[object->storage]);
	else
		fputs(places[object->storage], out);

	if (object->size < LARGE_OBJECT)
		snprintf(size, sizeof(size), "%" PRIu64 " bytes", object->size);
	else
		mw_text_of_bytes(size, object->size);
	if (object->size && name)
		fprintf(out, " (%s%s%s)", type ?: "", type ? ", " : "", size);
	else if (object->size && object->allocated_at)
		fprintf(out, " (%s, allocated at %s)", size, object->allocated_at);
	fclose(out);
	return mw_must(text);
}

/* A large array's type says little, so it goes by the name of the pointer to it. */
char *mw_words_object_of(const struct mw_finding *finding)
{
	bool by_field = finding->accesses.count && !mw_kind_is_sharing(finding->kind);
	const struct mw_finding_access *busiest = mw_busiest_access(finding);

	if (busiest && mw_finding_is_in_kernel(finding))
		return mw_words_object(&finding->object, busiest->field);
	return mw_words_object(&finding->object, by_field ? finding->accesses.items->field : NULL);
}

const char *mw_words_role(enum mw_role role)
{
	static const char *const roles[MW_NR_ROLES] = {
		[MW_ROLE_REFERENCE_COUNT] = "a reference count",
		[MW_ROLE_LOCK] = "a lock",
		[MW_ROLE_SPINLOCK] = "a spinlock",
		[MW_ROLE_MUTEX] = "a lock that threads sleep on (a mutex)",
		[MW_ROLE_RWLOCK] = "a reader-writer lock",
	};

	return roles[role];
}

char *mw_words_lock_cost(const struct mw_finding *finding)
{
	const struct mw_lock_facts *lock = &finding->lock;
	double seen = fmax(finding->time_share - lock->stall_share - lock->spin_share, 0);
	bool may_sleep = mw_role_may_sleep(finding->role) && !mw_finding_is_in_kernel(finding);
	char *text = NULL;
	size_t length;
	FILE *out;

	if (!mw_role_is_lock(finding->role) || finding->of_load_latency)
		return NULL;
	out = mw_must(open_memstream(&text, &length));
	fprintf(out, "%.0f%% at the cache line, %.0f%% spinning", 100 * lock->stall_share,
		100 * lock->spin_share);
	if (lock->knows_kernel && may_sleep)
		fprintf(out, ", %.0f%% in futex calls", 100 * lock->kernel_share);
	else if (may_sleep)
		fprintf(out, ", %.0f%% to %.0f%% in futex calls, since the kernel was not examined",
			100 * seen, 100 * (seen + lock->unexamined_share));
	if (lock->knows_blocked)
		fprintf(out, ". Threads also sleep on it, for %.0f%% as long as they run",
			100 * lock->blocked_share);
	else if (may_sleep)
		fputs(". How long threads sleep on it was not measured", out);
	fputc('.', out);
	fclose(out);
	return mw_must(text);
}

char *mw_words_place(const struct mw_location *location)
{
	const char *within = location->has_function_offset ? location->module : location->function;
	char *place = mw_location_place(location), *text;

	if (mw_text_equal(place, within))
		return place;
	text = mw_format("%s%s%s", place, within ? " in " : "", within ?: "");
	free(place);
	return text;
}

char *mw_words_cost(const struct mw_finding *finding)
{
	const char *whole = finding->of_load_latency ? "load latency" : "CPU time";
	char sleep[48] = "";

	if (finding->lock.blocked_share >= 0.005)
		snprintf(sleep, sizeof(sleep), ", plus %.0f%% asleep",
			 100 * fmin(finding->lock.blocked_share, 1e6));
	return mw_format("%s%.0f%% of %s%s", mw_kind_is_sharing(finding->kind) ? "up to " : "",
			 100 * (finding->time_share + finding->lock.unexamined_share),
			 mw_kind_is_of_socket(finding->kind) ? "the time" : whole, sleep);
}

char *mw_words_subject(const struct mw_finding *finding)
{
	const struct mw_finding_access *busiest = mw_busiest_access(finding);
	char *object, *place, *text;
	const char *caller;

	if (mw_kind_is_of_socket(finding->kind))
		return mw_format("on socket %u", finding->dram.socket);
	if (!busiest)
		return mw_format("in %s", finding->process_name ?: "");
	object = mw_words_object_of(finding);
	place = mw_words_place(busiest->origin.module ? &busiest->origin : &busiest->location);
	caller = mw_named_caller(busiest);
	text = mw_format("in %s, at %s%s%s", object, place, caller ? " under " : "", caller ?: "");
	free(place);
	free(object);
	return text;
}

char *mw_words_headline(const struct mw_finding *finding)
{
	char *subject = mw_words_subject(finding), *cost = mw_words_cost(finding);
	char *headline = mw_format("%s %s: %s", mw_words_title(finding), subject, cost);

	free(cost);
	free(subject);
	return headline;
}

char *mw_words_story(const struct mw_finding *finding)
{
	char *text = NULL;
	size_t length;
	FILE *out;

	if (!mw_kinds[finding->kind]->describe)
		return NULL;
	out = mw_must(open_memstream(&text, &length));
	mw_kinds[finding->kind]->describe(out, finding);
	fclose(out);
	return mw_must(text);
}

char *mw_words_evidence(const struct mw_finding *finding)
{
	if (finding->knows_hitm && finding->nr_hitm)
		return mw_format("%" PRIu64 " sampled loads found the line %s.", finding->nr_hitm,
				 finding->hitm_is_peer_snoop ?
					 "in another core's cache (peer snoops)" :
					 "modified by another core (HITM)");
	if (mw_finding_is_in_kernel(finding))
		return mw_strdup(
			"stalls of threads that ran at once, so one that never stalls may be missing.");
	if (finding->no_breakpoints)
		return mw_format(
			"stalls alone, so a thread that never stalls may be missing. Breakpoints: %s.",
			finding->no_breakpoints);
	if (finding->dram.evidence & MW_BY_PAGE_NODES)
		return mw_strdup("timer samples, and the nodes of their pages.");
	if (finding->dram.evidence & MW_BY_STALLS)
		return mw_strdup(
			"timer samples, which show where threads wait but not which level answers.");
	return NULL;
}

const char *mw_words_effect(enum mw_repair_method method)
{
	static const char *const effects[MW_NR_REPAIR_METHODS] = {
		[MW_REPAIR_ISOLATE] = "gives each block lines of its own",
		[MW_REPAIR_ALIGN] = "starts the block on a line",
		[MW_REPAIR_INTERLEAVE] = "interleaves its pages",
		[MW_REPAIR_BIND] = "moves its pages to the threads",
		[MW_REPAIR_HUGE_PAGES] = "puts it in huge pages",
		[MW_REPAIR_REMAP] = "gives each thread's bytes a line of their own",
	};

	return effects[method];
}

static void say_live_repair(FILE *out, const struct mw_finding *finding)
{
	static const char *const options[MW_NR_REPAIR_METHODS] = {
		[MW_REPAIR_HUGE_PAGES] = "--huge-pages",
		[MW_REPAIR_REMAP] = "--sharing",
	};
	const struct mw_repair *repair = &finding->repair;
	bool is_remap = repair->live == MW_REPAIR_REMAP;

	fprintf(out, "`memwatchctl fix %d %s` %s", finding->pid, options[repair->live] ?: "--numa",
		mw_words_effect(repair->live));
	if (repair->method == repair->live)
		fprintf(out, " while it runs, and `run --fix REPORT.json` %s",
			is_remap ? "in a new run" : "from the start");
	fputc('.', out);
	if (is_remap)
		fputs(" `fix` with `--dry-run` checks whether the process itself allows that.",
		      out);
	if (repair->method && repair->method != repair->live)
		fprintf(out, " From the start, `memwatchctl run --fix REPORT.json` %s.",
			mw_words_effect(repair->method));
	else if (!repair->method && repair->reason)
		fprintf(out, " Not with `run --fix`: %s.", repair->reason);
}

char *mw_words_repair(const struct mw_finding *finding)
{
	const struct mw_repair *repair = &finding->repair;
	char *text = NULL;
	size_t length;
	FILE *out;

	if (!repair->live && !repair->method) {
		if (repair->reason && repair->live_reason &&
		    !mw_text_equal(repair->reason, repair->live_reason))
			return mw_format("no, %s; and %s.", repair->live_reason, repair->reason);
		return repair->reason ? mw_format("no, %s.", repair->reason) : NULL;
	}
	out = mw_must(open_memstream(&text, &length));
	if (repair->live)
		say_live_repair(out, finding);
	else
		fprintf(out, "`memwatchctl run --fix REPORT.json` %s.",
			mw_words_effect(repair->method));
	if (!repair->live && repair->live_reason)
		fprintf(out, " Not while it runs: %s.", repair->live_reason);
	if (finding->kind == MW_MIXED_SHARING)
		fputs(" What is truly shared remains.", out);
	fclose(out);
	return mw_must(text);
}

char *mw_words_remapped(const struct mw_remapping *remapping)
{
	if (!remapping->nr_pages)
		return NULL;
	return mw_format("%u group%s of bytes in %u page%s, for %u instruction%s; %" PRIu64
			 " roll-back%s",
			 remapping->nr_groups, remapping->nr_groups == 1 ? "" : "s",
			 remapping->nr_pages, remapping->nr_pages == 1 ? "" : "s",
			 remapping->nr_instructions, remapping->nr_instructions == 1 ? "" : "s",
			 remapping->nr_rollbacks, remapping->nr_rollbacks == 1 ? "" : "s");
}

char *mw_words_measured_gain(const struct mw_remapping *remapping)
{
	const struct mw_verification *gain = &remapping->gain;

	if (!gain->nr_pairs)
		return NULL;
	return mw_format(
		"%.2f times the rate of passes through the repaired code (95%%: %.2f to %.2f), over %u pairs of turns with and without the repair",
		gain->speedup, gain->speedup_low, gain->speedup_high, gain->nr_pairs);
}

char *mw_words_gain(const struct mw_finding *finding)
{
	const struct mw_gain *gain = &finding->gain;
	int digits = gain->expected < 1.5 ? 2 : 1;

	if (gain->high)
		return mw_format("About %.*f times as fast (%.*f to %.*f).", digits, gain->expected,
				 digits, gain->low, digits, gain->high);
	return gain->lack ? mw_format("Unavailable: %s.", gain->lack) : NULL;
}

char *mw_words_loader(const struct mw_loader *loader)
{
	char *object = mw_words_object(&loader->object, loader->field), *text = NULL;
	const struct mw_stride *stride = &loader->stride;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	fprintf(out, "%s (pid %d), waiting %.1f s", loader->process_name ?: "", loader->pid,
		(double)loader->waited_ns / NSEC_PER_SEC);
	if (loader->object.storage)
		fprintf(out, " for %s", object);
	if (loader->function)
		fprintf(out, " in %s", loader->function);
	if (stride->component)
		fprintf(out,
			". Its stride of %" PRIu64 " bytes reaches %" PRIu64 " of %" PRIu64
			" %ss%s.",
			stride->bytes, stride->reached, stride->total, stride->component,
			stride->if_huge_pages ? ", if it is in huge pages" : "");
	fclose(out);
	free(object);
	return mw_must(text);
}

void mw_tell_socket(FILE *out, unsigned int socket, bool sockets_summed)
{
	if (sockets_summed)
		fputs("All sockets", out);
	else
		fprintf(out, "Socket %u", socket);
}

void mw_tell_load(FILE *out, const struct mw_metrics *metrics)
{
	double read = metrics->of[MW_READ_BANDWIDTH], written = metrics->of[MW_WRITE_BANDWIDTH];

	if (!isnan(read))
		fprintf(out, " %.2f GB/s read", read / GIGA);
	if (!isnan(written))
		fprintf(out, "%s %.2f GB/s written", isnan(read) ? "" : ",", written / GIGA);
	if (!isnan(metrics->of[MW_UTILISATION]))
		fprintf(out, ", %.0f%% of its peak", 100 * metrics->of[MW_UTILISATION]);
}

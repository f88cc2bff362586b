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

	return mw_words_object(&finding->object, by_field ? finding->accesses.items->field : NULL);
}

char *mw_words_place(const struct mw_location *location)
{
	const char *within = location->has_function_offset ? location->module : location->function;
	char *place = mw_location_place(location), *text;

	text = mw_format("%s%s%s", place, within ? " in " : "", within ?: "");
	free(place);
	return text;
}

char *mw_words_cost(const struct mw_finding *finding)
{
	const char *whole = finding->of_load_latency ? "load latency" : "CPU time";

	return mw_format("%s%.0f%% of %s", mw_kind_is_sharing(finding->kind) ? "up to " : "",
			 100 * finding->time_share,
			 mw_kind_is_of_socket(finding->kind) ? "the time" : whole);
}

char *mw_words_subject(const struct mw_finding *finding)
{
	const struct mw_finding_access *busiest = mw_busiest_access(finding);
	char *object, *place, *text;

	if (mw_kind_is_of_socket(finding->kind))
		return mw_format("on socket %u", finding->dram.socket);
	if (!busiest)
		return mw_format("in %s", finding->process_name ?: "");
	object = mw_words_object_of(finding);
	place = mw_words_place(&busiest->location);
	text = mw_format("in %s, at %s", object, place);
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
		return mw_format("%" PRIu64
				 " sampled loads found the line modified by another core (HITM).",
				 finding->nr_hitm);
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
	};

	return effects[method];
}

char *mw_words_repair(const struct mw_finding *finding)
{
	const struct mw_repair *repair = &finding->repair;

	if (repair->live)
		return mw_format(
			"`memwatchctl fix %d --numa` %s%s.", finding->pid,
			mw_words_effect(repair->live),
			repair->method ? " now, and `run --fix REPORT.json` from the start" : "");
	if (repair->method)
		return mw_format(
			"`memwatchctl run --fix REPORT.json` %s.%s",
			mw_words_effect(repair->method),
			finding->kind == MW_MIXED_SHARING ? " What is truly shared remains." : "");
	return repair->reason ? mw_format("no, %s.", repair->reason) : NULL;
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

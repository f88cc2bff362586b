// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "base/text.h"
#include "explain/advice/advice.h"
#include "explain/dram/finding.h"
#include "explain/naming/callers.h"
#include "explain/dram/strides.h"
#include "explain/dram/walk.h"
#include "explain/repair/repair.h"

#define MAX_ACCESSES 8
#define MINOR_ACCESS_ONE_IN 50
#define MAX_UNWOUND_PIECES 8
#define MAX_RANGES 64
/* A socket's trouble is named as a cause if this part of the waiting happened during it. */
#define CAUSE_ONE_IN 10

/* The pieces of one source line, of which @costliest is one. */
struct row {
	const struct mw_label *label;
	const struct mw_piece *costliest;
	uint64_t ns;
	uint64_t nr_samples;
};

struct rows {
	MW_DECLARE_VEC(struct row) list;
	uint64_t ns;
};

static int costliest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return mw_compare(b->ns, a->ns)								  ?:
		       mw_compare(a->label->access.location.site, b->label->access.location.site) ?:
		       mw_compare(a->label->object_site, b->label->object_site)			  ?:
		       mw_compare(a->label->access.write, b->label->access.write);
}

/* The higher, the more the label says about the data. */
static unsigned int detail_of(const struct mw_label *label)
{
	const struct mw_finding_access *access = &label->access;

	return 4 * access->object.bounded + 2 * (access->field != NULL) +
	       (access->object.type != NULL);
}

static struct row *row_of(struct rows *rows, const struct mw_piece *piece)
{
	const struct mw_label *label = piece->label;
	struct row *added;

	mw_vec_for_each(row, &rows->list) {
		const struct mw_finding_access *known = &row->label->access;

		if (row->label->object_site != label->object_site ||
		    known->write != label->access.write ||
		    !mw_same_source(&known->location, &label->access.location))
			continue;
		if (detail_of(label) > detail_of(row->label))
			row->label = label;
		return row;
	}
	added = mw_vec_push(&rows->list);
	added->label = label;
	return added;
}

static void rows_init(struct rows *rows, const struct mw_usage *usage)
{
	*rows = (struct rows){};
	for (const struct mw_piece *piece = usage->pieces; piece < usage->pieces + usage->count;
	     piece++) {
		struct row *row = row_of(rows, piece);

		if (!row->costliest || mw_piece_ns(piece) > mw_piece_ns(row->costliest))
			row->costliest = piece;
		row->ns += mw_piece_ns(piece);
		row->nr_samples += piece->nr_stalls + piece->cell->flow.nr_loads;
		rows->ns += mw_piece_ns(piece);
	}
	mw_vec_sort(&rows->list, costliest_first);
}

static struct mw_finding_access copy_access(const struct mw_finding_access *access)
{
	struct mw_finding_access copy = *access;
	struct mw_location *location = &copy.location;

	copy.thread = mw_strdup(copy.thread);
	copy.field = mw_strdup(copy.field);
	copy.object = mw_object_copy(&copy.object);
	location->function = mw_strdup(location->function);
	location->file = mw_strdup(location->file);
	location->no_lines = mw_strdup(location->no_lines);
	location->module = mw_strdup(location->module);
	location->via = mw_strdup(location->via);
	return copy;
}

static void add_callers(struct mw_finding_access *access, const struct mw_usage *usage)
{
	double weight = 0;

	for (size_t i = 0, nr_taken = 0; i < usage->count && nr_taken < MAX_UNWOUND_PIECES; i++) {
		const struct mw_piece *piece = &usage->pieces[i];
		const struct mw_label *label = piece->label;

		if (!piece->cell->example.snapshots.count ||
		    !mw_same_source(&label->access.location, &access->location))
			continue;
		mw_mix_callers(access, weight, &piece->cell->example,
			       (double)max(mw_piece_ns(piece), 1));
		weight += (double)max(mw_piece_ns(piece), 1);
		nr_taken++;
	}
	mw_call_paths_trim(&access->paths, MW_MAX_CALL_PATHS);
}

/* Gives the label of the costliest line, or NULL. */
static const struct mw_label *add_accesses(struct mw_finding *finding, const struct mw_usage *usage,
					   const struct mw_topology *topology)
{
	const struct mw_label *lead;
	struct rows rows;

	rows_init(&rows, usage);
	lead = rows.list.count ? rows.list.items->label : NULL;
	mw_vec_for_each(row, &rows.list) {
		struct mw_walk walk = mw_gait_walk(row->costliest->site->gait, topology);
		struct mw_finding_access *access;

		if (finding->accesses.count == MAX_ACCESSES ||
		    (finding->accesses.count && row->ns * MINOR_ACCESS_ONE_IN < rows.ns))
			break;
		access = mw_vec_push(&finding->accesses);
		*access = copy_access(&row->label->access);
		access->nr_samples = row->nr_samples;
		access->pattern = walk.pattern;
		access->stride = walk.stride;
		access->time_share =
			finding->time_share * (double)row->ns / (double)max(rows.ns, 1);
		mw_name_excerpt(usage->process, access, &access->location);
		add_callers(access, usage);
	}
	mw_vec_free(&rows.list);
	return lead;
}

/* A heap whose blocks are not tracked is one object, so a name from a small part of it may be another block's. */
static bool speaks_for(const struct mw_piece *piece, const struct mw_usage *usage,
		       const struct mw_label *lead)
{
	const struct mw_label *label = piece->label;

	return label->object_site == lead->object_site &&
	       (lead->access.object.bounded ||
		mw_same_source(&label->access.location, &lead->access.location) ||
		2 * (piece->cell->high - piece->cell->low) >= usage->footprint);
}

static struct mw_object object_of(const struct mw_usage *usage, const struct mw_label *lead)
{
	const struct mw_label *best = lead;

	for (size_t i = 0; i < usage->count; i++) {
		const struct mw_label *label = usage->pieces[i].label;

		if (speaks_for(&usage->pieces[i], usage, lead) &&
		    detail_of(label) > detail_of(best))
			best = label;
	}
	return mw_object_copy(&best->access.object);
}

static struct mw_range range_of(const struct mw_piece *piece)
{
	const struct mw_accessor *example = &piece->cell->example;
	const struct mw_finding_access *access = &((struct mw_label *)piece->label)->access;
	uint64_t start = example->line_address + example->offset - access->object_offset;
	struct mw_range range = { piece->cell->low, piece->cell->high + 1 };

	if (access->object.bounded)
		range = (struct mw_range){ min(range.start, start),
					   max(range.end, start + access->object.size) };
	return range;
}

static int lowest_first(const void *left, const void *right)
{
	return mw_compare(((const struct mw_range *)left)->start,
			  ((const struct mw_range *)right)->start);
}

/* Pages between the ranges come to no harm by being made huge, but they would by being moved. */
static void add_ranges(struct mw_finding *finding, const struct mw_usage *usage)
{
	struct mw_dram_facts *facts = &finding->dram;
	size_t count = 0;

	for (size_t i = 0; i < usage->count; i++)
		*mw_vec_push(&facts->ranges) = range_of(&usage->pieces[i]);
	mw_vec_sort(&facts->ranges, lowest_first);
	mw_vec_for_each(range, &facts->ranges) {
		struct mw_range *last = count ? &facts->ranges.items[count - 1] : NULL;

		if (last && (range->start <= last->end ||
			     (count == MAX_RANGES && finding->kind == MW_MEMORY_BOUND)))
			last->end = max(last->end, range->end);
		else if (count < MAX_RANGES)
			facts->ranges.items[count++] = *range;
	}
	facts->ranges.count = count;
}

static void add_causes(struct mw_finding *finding, const struct mw_verdict *verdict,
		       const struct mw_channels *channels)
{
	const struct mw_flow *flow = &verdict->usage.flow;

	mw_for_each_bit(socket, flow->sockets)
		for (enum mw_socket_state trouble = 0; trouble < MW_NR_SOCKET_TROUBLES; trouble++)
			if (mw_socket_is(&channels->sockets[socket], trouble) &&
			    flow->blamed_ns[socket][trouble] * CAUSE_ONE_IN >= verdict->cost_ns)
				*mw_vec_push(&finding->dram.causes) =
					(struct mw_cause){ mw_kind_of_trouble(trouble), socket };
}

void mw_findings_add_verdict(struct mw_findings *findings, const struct mw_verdict *verdict,
			     const struct mw_dram_rules *rules)
{
	const struct mw_usage *usage = &verdict->usage;
	struct mw_finding *finding = mw_vec_push(&findings->list);
	const struct mw_label *lead;
	uint64_t site = 0;

	*finding = (struct mw_finding){
		.kind = verdict->kind,
		.pid = usage->process->pid,
		.process_name = mw_text_copy(usage->process->name),
		.whole_ns = mw_process_cpu_ns(verdict->usage.process),
		.time_share = (double)verdict->cost_ns / (double)max(verdict->whole_ns, 1),
		.dram = { verdict->evidence, verdict->metrics, verdict->remedy, verdict->walk,
			  verdict->pages },
	};
	mw_for_each_bit(node, verdict->nodes)
		*mw_vec_push(&finding->dram.nodes) = rules->topology->nodes[node].id;
	lead = add_accesses(finding, usage, rules->topology);
	if (lead) {
		finding->object = object_of(usage, lead);
		if (verdict->kind != MW_MEMORY_BOUND)
			finding->dram.function = mw_strdup(lead->access.location.function);
		site = verdict->kind == MW_MEMORY_BOUND && lead->object_site ?
			       lead->object_site :
			       mw_hash(lead->function_site, lead->object_site);
	}
	if (verdict->kind == MW_NR_KINDS)
		return;
	finding->id = mw_hash_text(site, mw_kind_name(finding->kind));
	add_ranges(finding, usage);
	add_causes(finding, verdict, rules->channels);
	if (finding->kind == MW_MEMORY_BOUND)
		mw_explain_walk(finding, verdict, findings);
	else
		mw_advise(finding);
	for (size_t i = 0; i < usage->count; i++)
		mw_repair_note(&finding->repair, &usage->pieces[i].cell->example);
	mw_repair_choose_for_dram(finding);
}

static void name_loader(struct mw_loader *loader, const struct mw_usage *usage)
{
	struct rows rows;

	rows_init(&rows, usage);
	if (rows.list.count) {
		const struct mw_label *lead = rows.list.items->label;

		loader->function = mw_strdup(lead->access.location.function);
		loader->field = mw_strdup(lead->access.field);
		loader->object = object_of(usage, lead);
	}
	mw_vec_free(&rows.list);
}

/* memwatchd adds the loaders of several engines, which may watch the same process. */
static bool has_process(const struct mw_loaders *loaders, pid_t pid)
{
	mw_vec_for_each(loader, &loaders->list)
		if (loader->pid == pid)
			return true;
	return false;
}

void mw_loaders_add(struct mw_loaders *loaders, const struct mw_finding *finding,
		    const struct mw_pieces *pieces)
{
	const struct mw_usage all = { .pieces = pieces->list.items, .count = pieces->list.count };
	bool named = all.count && all.pieces->label;
	enum mw_socket_state trouble = 0;

	while (mw_kind_of_trouble(trouble) != finding->kind)
		if (++trouble == MW_NR_SOCKET_TROUBLES)
			return;
	for (struct mw_usage usage = {};
	     mw_usage_next(&all, named ? MW_BY_OBJECT : MW_BY_PROCESS, &usage);) {
		uint64_t waited_ns = usage.flow.blamed_ns[finding->dram.socket][trouble];
		struct mw_loader *loader;

		if (!waited_ns || (!named && has_process(loaders, usage.process->pid)))
			continue;
		loader = mw_vec_push(&loaders->list);
		*loader = (struct mw_loader){ usage.process->pid, mw_text_copy(usage.process->name),
					      .waited_ns = waited_ns };
		loader->stride.bytes = mw_usage_stride(&usage, finding->dram.socket, trouble);
		if (named)
			name_loader(loader, &usage);
	}
	mw_loaders_rank(loaders);
}

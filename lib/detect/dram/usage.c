// SPDX-License-Identifier: GPL-2.0-only
#include "detect/dram/traffic_memory.h"
#include "detect/dram/usage.h"

#define NEARBY_CODE_SHIFT 10
#define MIN_ARENAS 4
/* No mapping starts at an odd address. */
#define WHOLE_HEAP 1

struct span {
	uint64_t area;
	uint64_t low;
	uint64_t high;
};

static bool reaches_dram(const struct mw_site *site)
{
	mw_vec_for_each(cell, &site->cells)
		if ((*cell)->flow.nr_misses)
			return true;
	return mw_site_is_wide(site);
}

static uint64_t share_of(uint64_t amount, const struct mw_site *site, const struct mw_cell *cell)
{
	return cell->nr_probes ? (uint64_t)((double)amount * (double)cell->nr_probes /
					    (double)site->nr_probes) :
				 0;
}

/* A heap of small blocks may be many mappings, of which none would have enough of the time by itself. */
uint64_t mw_piece_area(const struct mw_piece *piece)
{
	size_t nr_nameless = 0;

	mw_vec_for_each(cell, &piece->site->cells)
		nr_nameless += !(*cell)->part;
	return !piece->cell->part && nr_nameless >= MIN_ARENAS ? WHOLE_HEAP : piece->cell->area;
}

static void add_pieces(struct mw_pieces *pieces, const struct mw_site *site)
{
	mw_vec_for_each(entry, &site->cells) {
		const struct mw_cell *cell = *entry;
		struct mw_piece *piece = mw_vec_push(&pieces->list);

		*piece = (struct mw_piece){
			.site = site,
			.cell = cell,
			.nr_stalls = cell->flow.nr_stalls + share_of(site->nr_blind, site, cell),
			.stall_ns = cell->flow.stall_ns + share_of(site->blind_ns, site, cell),
			.function = site->ip >> NEARBY_CODE_SHIFT,
		};
		piece->object = cell->example.allocation ? cell->part : mw_piece_area(piece);
	}
}

void mw_pieces_init(struct mw_pieces *pieces, const struct mw_traffic *traffic,
		    const struct mw_process *process)
{
	const struct mw_site *site;

	*pieces = (struct mw_pieces){};
	mw_table_for_each(site, &traffic->sites)
		if ((!process || site->process == process) &&
		    site->process->study != MW_STUDY_NOTHING && reaches_dram(site))
			add_pieces(pieces, site);
}

static int in_groups(const void *left, const void *right)
{
	const struct mw_piece *a = left, *b = right;

	return mw_compare(a->site->process->id, b->site->process->id) ?:
		       mw_compare(a->object, b->object)		      ?:
		       mw_compare(a->function, b->function)	      ?:
		       mw_compare(a->site->ip, b->site->ip)	      ?:
		       mw_compare(a->cell->low, b->cell->low);
}

void mw_pieces_sort(struct mw_pieces *pieces)
{
	mw_vec_sort(&pieces->list, in_groups);
}

static void add_placement(struct mw_flow *into, const struct mw_flow *from)
{
	for (size_t witness = 0; witness < MW_NR_WITNESSES; witness++)
		for (size_t node = 0; node < MW_MAX_NODES; node++)
			for (size_t i = 0; i < MW_NR_LOCALITIES; i++)
				into->placed[witness][node][i] += from->placed[witness][node][i];
	into->nr_revisits += from->nr_revisits;
	into->nr_crossings += from->nr_crossings;
	into->sockets |= from->sockets;
	mw_for_each_bit(socket, from->sockets)
		for (size_t i = 0; i < MW_NR_SOCKET_TROUBLES; i++)
			into->blamed_ns[socket][i] += from->blamed_ns[socket][i];
}

static void add_piece(struct mw_usage *usage, const struct mw_piece *piece)
{
	const struct mw_flow *from = &piece->cell->flow;
	struct mw_flow *into = &usage->flow;

	into->nr_stalls += piece->nr_stalls;
	into->stall_ns += piece->stall_ns;
	into->nr_addresses += from->nr_addresses;
	into->nr_far += from->nr_far;
	into->nr_repeats += from->nr_repeats;
	into->nr_loads += from->nr_loads;
	into->load_ns += from->load_ns;
	into->nr_misses += from->nr_misses;
	into->nr_unfit += from->nr_unfit;
	into->active_cores = max(into->active_cores, from->active_cores);
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++) {
		into->dram_ns[i] += from->dram_ns[i];
		into->clean[i].count += from->clean[i].count;
		into->clean[i].sum += from->clean[i].sum;
		into->clean[i].squares += from->clean[i].squares;
	}
	add_placement(into, from);
}

static int lowest_first(const void *left, const void *right)
{
	return mw_compare(((const struct span *)left)->low, ((const struct span *)right)->low);
}

/* Samples are sparse, so the gaps between those in one mapping count as used. */
static uint64_t range_of(const struct mw_usage *usage)
{
	MW_DECLARE_VEC(struct span) spans = {};
	struct span joined = {};
	uint64_t bytes = 0;

	for (const struct mw_piece *piece = usage->pieces; piece < usage->pieces + usage->count;
	     piece++)
		*mw_vec_push(&spans) =
			(struct span){ piece->cell->area, piece->cell->low, piece->cell->high };
	mw_vec_sort(&spans, lowest_first);
	mw_vec_for_each(span, &spans) {
		if (!joined.low || (span->low > joined.high && span->area != joined.area)) {
			bytes += joined.high - joined.low;
			joined = *span;
		}
		joined.high = max(joined.high, span->high);
		joined.area = span->area;
	}
	mw_vec_free(&spans);
	return bytes + joined.high - joined.low;
}

static bool belongs(const struct mw_piece *first, const struct mw_piece *piece,
		    enum mw_grouping grouping)
{
	return piece->site->process == first->site->process &&
	       (grouping < MW_BY_OBJECT || piece->object == first->object) &&
	       (grouping < MW_BY_FUNCTION || piece->function == first->function);
}

bool mw_usage_next(const struct mw_usage *within, enum mw_grouping grouping, struct mw_usage *usage)
{
	size_t start = usage->pieces ? usage->pieces + usage->count - within->pieces : 0;
	uint64_t range, working_set;

	if (start == within->count)
		return false;
	*usage = (struct mw_usage){ within->pieces[start].site->process, within->pieces + start };
	for (size_t i = start;
	     i < within->count && belongs(&within->pieces[start], &within->pieces[i], grouping);
	     i++) {
		add_piece(usage, &within->pieces[i]);
		usage->count++;
	}
	range = range_of(usage);
	working_set = traffic_working_set(usage->flow.nr_addresses, usage->flow.nr_repeats);
	usage->footprint = min(range, working_set);
	return true;
}

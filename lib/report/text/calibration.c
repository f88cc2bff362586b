// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/text.h"
#include "machine/calibration/team.h"
#include "report/text/calibration.h"
#include "report/text/printer.h"

#define GIGA 1e9

static void print_bandwidth(FILE *out, const struct mw_bandwidth *bandwidth)
{
	for (size_t i = 0; i < MW_NR_DIRECTIONS; i++)
		if (bandwidth->peak[i])
			fprintf(out, " %7.1f", bandwidth->peak[i] / GIGA);
		else
			fprintf(out, " %7s", "-");
}

static void print_levels(FILE *out, const struct mw_calibration *calibration)
{
	fprintf(out, "\n%31s%24s%24s\n%-6s%13s%12s", "", "GB/s of one core", "GB/s of a socket",
		"Level", "working set", "latency");
	for (size_t i = 0; i < 2 * MW_NR_DIRECTIONS; i++)
		fprintf(out, " %7s", mw_direction_names[i % MW_NR_DIRECTIONS]);
	fputc('\n', out);
	for (size_t i = 0; i < MW_NR_MEMORY_LEVELS; i++) {
		const struct mw_memory_level *level = &calibration->levels[i];
		char size[MW_SHORT_TEXT];

		if (!level->size)
			continue;
		fprintf(out, "%-6s%13s%9.1f ns", mw_memory_level_names[i],
			mw_text_of_bytes(size, level->size), level->latency_ns);
		print_bandwidth(out, &level->core);
		print_bandwidth(out, &level->socket);
		fputc('\n', out);
	}
	for (size_t socket = 1; socket < MW_MAX_SOCKETS; socket++) {
		if (!mw_bandwidth_peak(&calibration->sockets[socket]))
			continue;
		fprintf(out, "dram of socket %-40zu", socket);
		print_bandwidth(out, &calibration->sockets[socket]);
		fputc('\n', out);
	}
}

static void print_ways(FILE *out, const struct mw_memory_level levels[MW_NR_MEMORY_LEVELS])
{
	fprintf(out, "\n%-6s%13s%12s\n", "Ways", "measured", "stated");
	for (size_t i = 0; i < MW_NR_CACHE_LEVELS; i++) {
		const unsigned int counts[] = { levels[i].ways, levels[i].stated_ways };

		if (!levels[i].size)
			continue;
		fprintf(out, "%-7s", mw_memory_level_names[i]);
		for (size_t k = 0; k < ARRAY_SIZE(counts); k++)
			if (counts[k])
				fprintf(out, "%12u", counts[k]);
			else
				fprintf(out, "%12s", "-");
		fputc('\n', out);
	}
}

static void print_tlb(FILE *out, const struct mw_paging *paging)
{
	char size[MW_SHORT_TEXT];

	fputc('\n', out);
	for (size_t kind = 0; kind < MW_NR_PAGE_KINDS; kind++) {
		const struct mw_tlb_figures *tlb = &paging->tlb[kind];

		fprintf(out, "TLB with %-5s pages: ", mw_page_kind_names[kind]);
		if (tlb->reach_bytes)
			fprintf(out, "reaches %s, and a miss takes %.0f ns or more\n",
				mw_text_of_bytes(size, tlb->reach_bytes), tlb->miss_ns);
		else
			fputs("could not be measured\n", out);
	}
	if (paging->host_splits)
		fputs("The host backs huge pages with small ones, so they only shorten a miss.\n",
		      out);
}

static void print_page_costs(FILE *out, const struct mw_paging *paging)
{
	char size[MW_SHORT_TEXT];

	if (!mw_paging_has_size(paging, 0)) {
		fputs("Small against huge pages: unavailable, for want of huge pages, memory or time\n",
		      out);
		return;
	}
	fprintf(out, "\nns a load, in small and in huge pages\n%-8s", "Among");
	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
		fprintf(out, "%17s", mw_load_order_names[order]);
	fputc('\n', out);
	for (unsigned int i = 0; i < MW_NR_PAGING_SIZES && mw_paging_has_size(paging, i); i++) {
		fprintf(out, "%-8s", mw_text_of_bytes(size, mw_paging_size(i)));
		for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
			fprintf(out, "%11.1f%6.1f", paging->load_ns[i][order][MW_SMALL_PAGES],
				paging->load_ns[i][order][MW_HUGE_PAGES]);
		fputc('\n', out);
	}
}

static void print_line_costs(FILE *out, const struct mw_line_cost costs[MW_NR_LINE_USES])
{
	if (costs->alone_ns)
		fprintf(out, "\n%-8s%11s%13s\n", "Access", "alone", "contended");
	for (size_t use = 0; costs->alone_ns && use < MW_NR_LINE_USES; use++)
		fprintf(out, "%-8s%8.1f ns%10.1f ns\n", mw_line_use_names[use], costs[use].alone_ns,
			costs[use].contended_ns);
}

/* In GB/s of all threads together. */
static void print_case(FILE *out, const struct mw_curves *curves, unsigned int which,
		       const unsigned int *sizes, size_t nr_sizes)
{
	for (size_t i = 0; i < nr_sizes; i++) {
		double ns = curves->points[which][sizes[i]].ns;

		if (ns)
			fprintf(out, "%9.1f",
				(double)(curves->nr_threads * mw_curve_size(sizes[i])) / ns);
		else
			fprintf(out, "%9s", "-");
	}
}

/* A column for each level: the size nearest below its working set, and for DRAM the largest. */
static size_t choose_sizes(const struct mw_calibration *calibration, const struct mw_curves *curves,
			   unsigned int sizes[MW_NR_MEMORY_LEVELS])
{
	size_t count = 0;

	for (size_t level = 0; level < MW_NR_MEMORY_LEVELS; level++) {
		int best = -1;

		for (int i = count ? (int)sizes[count - 1] + 1 : 0; i < MW_NR_CURVE_SIZES; i++)
			if (curves->points[MW_MISS_INVALID][i].ns &&
			    mw_curve_size(i) <= calibration->levels[level].size)
				best = i;
		if (best >= 0)
			sizes[count++] = best;
	}
	return count;
}

static void print_curves(FILE *out, const struct mw_calibration *calibration,
			 const struct mw_curves *curves)
{
	unsigned int sizes[MW_NR_MEMORY_LEVELS];
	size_t nr_sizes = choose_sizes(calibration, curves, sizes);
	char size[MW_SHORT_TEXT];

	if (!nr_sizes)
		return;
	fprintf(out, "\nGB/s, %2u %-7s%*s%*s\n%-16s", curves->nr_threads,
		curves->nr_threads > 1 ? "threads" : "thread", 9 * (int)nr_sizes, "loads",
		9 * (int)nr_sizes, "stores", "Each thread has");
	for (size_t i = 0; i < 2 * nr_sizes; i++)
		fprintf(out, "%9s", mw_text_of_bytes(size, mw_curve_size(sizes[i % nr_sizes])));
	fputc('\n', out);
	for (enum mw_line_state state = 0; state < MW_NR_LINE_STATES; state++) {
		fprintf(out, "%-16s", mw_line_state_names[state]);
		print_case(out, curves, mw_case_of(false, state), sizes, nr_sizes);
		print_case(out, curves, mw_case_of(true, state), sizes, nr_sizes);
		fputc('\n', out);
	}
}

static void print_core_pairs(FILE *out, const struct mw_core_pairs *pairs)
{
	double nearest = INFINITY, farthest = 0;

	for (unsigned int i = 0; i < pairs->nr_cpus * pairs->nr_cpus; i++) {
		double ns = pairs->ns[i / pairs->nr_cpus][i % pairs->nr_cpus];

		nearest = fmin(nearest, ns ?: INFINITY);
		farthest = fmax(farthest, ns);
	}
	if (!farthest)
		fputs("Core to core: unavailable, for want of a second core or of time\n", out);
	else if (nearest == farthest)
		fprintf(out, "Core to core: %.0f ns\n", nearest);
	else
		fprintf(out, "Core to core: %.0f to %.0f ns, among %u cores\n", nearest, farthest,
			pairs->nr_cpus);
}

/* Of one thread and of the most. The JSON has those in between. */
static void print_coherence(FILE *out, const struct mw_calibration *calibration)
{
	const struct mw_curves *curves = calibration->coherence.curves;

	for (size_t i = 0; i < MW_NR_THREAD_COUNTS; i++)
		if (!i || i + 1 == MW_NR_THREAD_COUNTS || !curves[i + 1].nr_threads)
			print_curves(out, calibration, &curves[i]);
}

void mw_calibration_text(FILE *out, const struct mw_calibration *calibration)
{
	const struct mw_printer printer = { out, false };

	fprintf(out, "%s: %u CPUs at %.2f GHz, with %s\n\n", calibration->model,
		calibration->nr_cpus, calibration->cycles_per_ns, calibration->instructions);
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++) {
		const struct mw_dram_latency *latency = &calibration->dram[i];

		fprintf(out, "Idle %-6s DRAM: ", mw_locality_names[i]);
		if (latency->ns)
			fprintf(out, "%.0f ns, %.0f cycles%s\n", latency->ns, latency->cycles,
				latency->sampled ? " by the hardware sampler" : "");
		else
			fputs("unavailable, since no other node's memory can be had\n", out);
	}
	print_core_pairs(out, &calibration->coherence.pairs);
	print_levels(out, calibration);
	print_ways(out, calibration->levels);
	print_tlb(out, &calibration->paging);
	print_page_costs(out, &calibration->paging);
	print_line_costs(out, calibration->line_costs);
	print_coherence(out, calibration);
	fputc('\n', out);
	mw_print_paragraph(&printer, "", "Repeated measurements differ by %.0f%%.%s",
			   100 * calibration->spread,
			   calibration->spread > MW_NOISY_SPREAD ?
				   " The machine is noisy: stop other work, and calibrate again." :
				   "");
	if (calibration->cut_short)
		mw_print_paragraph(
			&printer, "",
			"Time ran out, so some figures are missing or rest on fewer trials.");
	if (calibration->coherence.cores_moved)
		mw_print_paragraph(
			&printer, "",
			"The distance between the cores changed meanwhile, as when a hypervisor moves them. The coherence costs hold for one placement only: pin the guest's CPUs to keep it.");
}

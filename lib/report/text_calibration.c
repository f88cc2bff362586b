// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "report/page.h"

#define GIGA 1e9
#define NOISY_SPREAD 0.15

static void print_bandwidth(FILE *out, const struct mw_bandwidth *bandwidth)
{
	for (size_t i = 0; i < MW_NR_DIRECTIONS; i++)
		fprintf(out, " %7.1f", bandwidth->peak[i] / GIGA);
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

static void print_line_costs(FILE *out, const struct mw_line_cost costs[MW_NR_LINE_USES])
{
	if (costs->alone_ns)
		fprintf(out, "\n%-8s%11s%13s\n", "Access", "alone", "contended");
	for (size_t use = 0; costs->alone_ns && use < MW_NR_LINE_USES; use++)
		fprintf(out, "%-8s%8.1f ns%10.1f ns\n", mw_line_use_names[use], costs[use].alone_ns,
			costs[use].contended_ns);
}

void mw_calibration_text(FILE *out, const struct mw_calibration *calibration)
{
	const struct page page = { out, false };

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
	print_levels(out, calibration);
	print_line_costs(out, calibration->line_costs);
	fputc('\n', out);
	page_paragraph(&page, "", "Repeated measurements differ by %.0f%%.%s",
		       100 * calibration->spread,
		       calibration->spread > NOISY_SPREAD ?
			       " The machine is noisy: stop other work, and calibrate again." :
			       "");
}

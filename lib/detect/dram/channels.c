// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "detect/dram/balance.h"
#include "detect/dram/channels.h"
#include "detect/dram/thresholds.h"

#define MAX_TIMELINE 512

static double transfers_of(const struct mw_dram_sum *sum)
{
	return sum->counts[MW_DRAM_READ] + sum->counts[MW_DRAM_WRITE];
}

static void add_sum(struct mw_dram_sum *into, const struct mw_dram_sum *from)
{
	into->ns += from->ns;
	for (size_t i = 0; i < MW_NR_DRAM_COMMANDS; i++) {
		into->counts[i] += from->counts[i];
		into->bases[i] += from->bases[i];
	}
	into->skewed += from->skewed;
	into->skew_base += from->skew_base;
}

static double ratio_of(const struct mw_dram_sum *sum, enum mw_dram_command command)
{
	return sum->bases[command] ? fmin(sum->counts[command] / sum->bases[command], 1) : NAN;
}

/* A file may have only the reads. */
static double bandwidth_of(const struct mw_dram_sum *sum, enum mw_dram_command command)
{
	if (!sum->ns || (!sum->bases[command] && transfers_of(sum)))
		return NAN;
	return sum->counts[command] * MW_LINE_SIZE * NSEC_PER_SEC / (double)sum->ns;
}

static double total_bandwidth_of(const struct mw_dram_sum *sum)
{
	return sum->ns ? transfers_of(sum) * MW_LINE_SIZE * NSEC_PER_SEC / (double)sum->ns : NAN;
}

void mw_dram_sum_metrics(const struct mw_dram_sum *sum, double peak, struct mw_metrics *metrics)
{
	double opened = ratio_of(sum, MW_DRAM_ACTIVATE),
	       conflict = ratio_of(sum, MW_DRAM_PRECHARGE);

	/* Multiplexed counts need not agree. */
	if (conflict > opened)
		opened = conflict;
	metrics->of[MW_READ_BANDWIDTH] = bandwidth_of(sum, MW_DRAM_READ);
	metrics->of[MW_WRITE_BANDWIDTH] = bandwidth_of(sum, MW_DRAM_WRITE);
	metrics->of[MW_UTILISATION] = peak ? total_bandwidth_of(sum) / peak : NAN;
	metrics->of[MW_CHANNEL_SKEW] = sum->skew_base ? sum->skewed / sum->skew_base : NAN;
	metrics->of[MW_ROW_HIT_RATIO] = 1 - opened;
	metrics->of[MW_ROW_EMPTY_RATIO] = opened - conflict;
	metrics->of[MW_ROW_CONFLICT_RATIO] = conflict;
}

/* Leaves no time in @latest unless it has every kind of transfer that it has ever had. */
static void take_channel(struct mw_channels *channels, struct mw_channel_record *record,
			 const struct mw_channel_counts *channel, uint64_t ns)
{
	struct mw_dram_sum *latest = &record->latest;
	bool known[MW_NR_DRAM_COMMANDS], whole = true;

	*latest = (struct mw_dram_sum){ ns };
	for (size_t i = 0; i < MW_NR_DRAM_COMMANDS; i++) {
		known[i] = channel->counts[i] >= 0 &&
			   channel->counts[i] <= MAX_COMMANDS_PER_NS * (double)ns;
		latest->counts[i] = known[i] ? channel->counts[i] : 0;
		channels->nr_refused += !known[i] && !isnan(channel->counts[i]);
		if (i <= MW_DRAM_WRITE && !known[i])
			whole &= isnan(channel->counts[i]) && !record->total.bases[i];
	}
	if (!whole || (!known[MW_DRAM_READ] && !known[MW_DRAM_WRITE])) {
		*latest = (struct mw_dram_sum){};
		return;
	}
	for (size_t i = 0; i < MW_NR_DRAM_COMMANDS; i++) {
		/* Rows are opened for reads and writes alike, so a ratio takes both. */
		if (i > MW_DRAM_WRITE && !(known[MW_DRAM_READ] && known[MW_DRAM_WRITE]))
			known[i] = false;
		latest->counts[i] *= known[i];
		latest->bases[i] = known[i] * transfers_of(latest);
	}
	record->populated |= transfers_of(latest) > 0;
	add_sum(&record->total, latest);
}

static void extend_timeline(struct mw_socket_record *socket, uint64_t time)
{
	struct mw_timeline_point *points = socket->timeline.items, *last;

	socket->stride = socket->stride ?: 1;
	if (socket->nr_in_point == socket->stride && socket->timeline.count == MAX_TIMELINE) {
		for (size_t i = 0; i < MAX_TIMELINE / 2; i++) {
			add_sum(&points[2 * i + 1].sum, &points[2 * i].sum);
			points[i] = points[2 * i + 1];
		}
		socket->timeline.count /= 2;
		socket->nr_in_point = socket->stride *= 2;
	}
	if (!socket->timeline.count || socket->nr_in_point == socket->stride) {
		(void)mw_vec_push(&socket->timeline);
		socket->nr_in_point = 0;
	}
	last = &socket->timeline.items[socket->timeline.count - 1];
	last->time = time;
	add_sum(&last->sum, &socket->latest);
	socket->nr_in_point++;
}

/* False if a channel with memory lacks its counts, or if there is none. */
static bool sum_up(const struct mw_channels *channels, unsigned int socket, uint64_t ns,
		   struct mw_dram_sum *sum)
{
	*sum = (struct mw_dram_sum){};
	mw_vec_for_each(record, &channels->list) {
		if (record->socket != socket || !record->populated)
			continue;
		if (!record->latest.ns)
			return false;
		add_sum(sum, &record->latest);
	}
	sum->ns = ns;
	return mw_channels_count(channels, socket);
}

/* In bytes a second. */
static double least_load(double peak)
{
	return fmax(MIN_BYTES_PER_SECOND, MIN_UTILISATION * peak);
}

/* Adds the skew to the socket's latest interval, and gives the states that follow from it. */
static unsigned int judge_balance(struct mw_channels *channels, unsigned int socket,
				  const struct mw_reading *reading, unsigned int nr_nodes)
{
	struct mw_dram_sum *sum = &channels->sockets[socket].latest;
	struct mw_channel_record *records[MW_MAX_CHANNELS];
	struct mw_socket_loads loads = {
		.least = least_load(channels->peaks[socket] / max(nr_nodes, 1)) * (double)sum->ns /
			 NSEC_PER_SEC / MW_LINE_SIZE,
		.nr_nodes = nr_nodes,
		.orders = reading->orders,
	};
	struct mw_balance balance;

	if (mw_channels_count(channels, socket) < 2 || !transfers_of(sum))
		return 0;
	mw_vec_for_each(record, &channels->list) {
		if (record->socket != socket)
			continue;
		records[loads.count] = record;
		loads.of[loads.count++] = record->populated ? transfers_of(&record->latest) : NAN;
	}
	balance = mw_balance_of(&loads);
	sum->skew_base = transfers_of(sum);
	sum->skewed = balance.skew * sum->skew_base;
	if (balance.skew < MIN_SKEW ||
	    total_bandwidth_of(sum) < least_load(channels->peaks[socket]))
		return 0;
	if (balance.may_be_nodes)
		return 1U << MW_SOCKET_AMBIGUOUS;
	records[balance.busiest]->nr_leads++;
	return 1U << MW_SOCKET_SKEWED;
}

static unsigned int judge_load(const struct mw_dram_sum *sum, double peak)
{
	struct mw_metrics metrics;

	if (total_bandwidth_of(sum) < least_load(peak))
		return 1U << MW_SOCKET_MEASURED;
	mw_dram_sum_metrics(sum, peak, &metrics);
	return 1U << MW_SOCKET_MEASURED | 1U << MW_SOCKET_LOADED |
	       (metrics.of[MW_UTILISATION] >= BUSY_UTILISATION) << MW_SOCKET_BUSY |
	       (metrics.of[MW_ROW_CONFLICT_RATIO] >= MIN_CONFLICT_RATIO) << MW_SOCKET_CONFLICTED;
}

static void take_socket(struct mw_channels *channels, unsigned int index,
			const struct mw_reading *reading, const struct mw_calibration *calibration)
{
	struct mw_socket_record *socket = &channels->sockets[index];
	unsigned int nr_nodes = reading->nr_nodes[index];

	channels->peaks[index] = calibration ? mw_bandwidth_peak(&calibration->sockets[index]) : 0;
	if (!sum_up(channels, index, reading->duration_ns, &socket->latest)) {
		socket->latest = (struct mw_dram_sum){};
		socket->states = 0;
		return;
	}
	if (!nr_nodes && calibration && !reading->joins_sockets)
		nr_nodes = calibration->nr_nodes[index];
	socket->states = judge_balance(channels, index, reading, nr_nodes);
	socket->states |= judge_load(&socket->latest, channels->peaks[index]);
	mw_for_each_bit(state, socket->states)
		add_sum(&socket->in[state], &socket->latest);
	extend_timeline(socket, reading->time);
}

void mw_channels_take(struct mw_channels *channels, const struct mw_reading *reading,
		      const struct mw_calibration *calibration)
{
	if (channels->list.count != reading->channels.count) {
		mw_channels_uninit(channels);
		channels->began_at = reading->time - reading->duration_ns;
		mw_vec_for_each(channel, &reading->channels) {
			struct mw_channel_record *record = mw_vec_push(&channels->list);

			memcpy(record->name, channel->name, sizeof(record->name));
			record->socket = channel->socket;
		}
	}
	for (size_t i = 0; i < channels->list.count; i++)
		take_channel(channels, &channels->list.items[i], &reading->channels.items[i],
			     reading->duration_ns);
	for (unsigned int socket = 0; socket < MW_MAX_SOCKETS; socket++)
		take_socket(channels, socket, reading, calibration);
}

void mw_channels_begin_round(struct mw_channels *channels)
{
	for (struct mw_socket_record *socket = channels->sockets;
	     socket < channels->sockets + MW_MAX_SOCKETS; socket++) {
		mw_vec_free(&socket->timeline);
		*socket = (struct mw_socket_record){ .latest = socket->latest,
						     .states = socket->states };
	}
	mw_vec_for_each(record, &channels->list)
		record->nr_leads = 0;
}

void mw_channels_uninit(struct mw_channels *channels)
{
	mw_channels_begin_round(channels);
	mw_vec_free(&channels->list);
	*channels = (struct mw_channels){};
}

bool mw_socket_is(const struct mw_socket_record *socket, enum mw_socket_state state)
{
	return socket->in[state].ns >= LASTING_NS &&
	       socket->in[state].ns * LASTING_ONE_IN >= socket->in[MW_SOCKET_LOADED].ns;
}

unsigned int mw_channels_count(const struct mw_channels *channels, unsigned int socket)
{
	unsigned int count = 0;

	mw_vec_for_each(record, &channels->list)
		count += record->socket == socket && record->populated;
	return count;
}

enum mw_detector_state mw_channels_state(const struct mw_channels *channels,
					 enum mw_detector detector, const char **reason)
{
	bool measured = false, possible = false, loaded = false, ambiguous = false;

	for (const struct mw_socket_record *socket = channels->sockets;
	     socket < channels->sockets + MW_MAX_SOCKETS; socket++) {
		const struct mw_dram_sum *all = &socket->in[MW_SOCKET_MEASURED];
		bool has_figure = detector == MW_DETECT_CHANNELS ?
					  all->skew_base > 0 :
					  all->bases[MW_DRAM_PRECHARGE] > 0;

		measured |= transfers_of(all) > 0;
		possible |= has_figure;
		loaded |= has_figure && mw_socket_is(socket, MW_SOCKET_LOADED);
		ambiguous |= mw_socket_is(socket, MW_SOCKET_AMBIGUOUS) &&
			     !mw_socket_is(socket, MW_SOCKET_SKEWED);
	}
	if (ambiguous && detector == MW_DETECT_CHANNELS) {
		*reason =
			"the channels differ, but only between halves, thirds or quarters of a socket, which may be its NUMA nodes; for a file, give --machine with that machine's profile, or spread the job over all nodes";
		return MW_DETECTOR_INCONCLUSIVE;
	}
	if (loaded)
		return MW_DETECTOR_OK;
	if (!measured)
		*reason =
			"no interval has counts for all channels; watch for longer, and stop other tools that use the counters";
	else if (possible)
		*reason =
			"no socket moved 1 GB/s and 5% of its peak for a second; watch for longer and under load";
	else if (detector == MW_DETECT_CHANNELS)
		*reason =
			"there is one count for all channels of a socket; with perf stat, add --no-merge";
	else
		*reason =
			"precharges were not counted, which AMD and older client CPUs cannot; with perf stat, add unc_m_pre_count.page_miss, from Sapphire Rapids on unc_m_pre_count.rd and unc_m_pre_count.wr, or on a client CPU unc_m_pre_count_page_miss";
	return measured && !possible ? MW_DETECTOR_UNAVAILABLE : MW_DETECTOR_TOO_FEW_SAMPLES;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "judge/hardware.h"

/* Latencies come in cycles. A guess will do: in a file only their ratios count. */
#define PICOSECONDS_PER_CYCLE 400
/* For the HITM events, which give no latency. */
#define TRANSFER_CYCLES 250
#define MAX_LATENCY_CYCLES UINT16_MAX
#define MAX_PERIOD UINT32_MAX

static bool is_hitm_event(enum mw_event_role role)
{
	return role == MW_EVENT_LOCAL_HITM || role == MW_EVENT_REMOTE_HITM;
}

static bool is_sampled(const struct mw_setup *setup, const struct mw_sample *sample,
		       enum mw_event_role role)
{
	return (setup->roles & ~sample->absent_roles) >> role & 1;
}

/*
 * Whether a precise event counts the transfer that this load's flag tells of. Intel's cores count a
 * locked load as an L1 hit wherever its line came from, and the local event needs an L3 that both
 * cores share, which Lunar Lake's two clusters lack.
 */
static bool has_hitm_event(const struct mw_setup *setup, const struct mw_sample *sample,
			   const struct mw_data_src *source)
{
	if (source->locked || source->missed)
		return false;
	return is_sampled(setup, sample,
			  source->level == MW_LEVEL_REMOTE_CACHE ? MW_EVENT_REMOTE_HITM :
								   MW_EVENT_LOCAL_HITM);
}

static struct mw_data_src decode(const struct mw_sample *sample)
{
	if (sample->role == MW_EVENT_SPE)
		return mw_data_src_decode_spe(sample->data_src);
	return sample->role == MW_EVENT_IBS ? mw_data_src_decode_ibs(sample->data_src) :
					      mw_data_src_decode(sample->data_src);
}

static struct mw_data_src describe(const struct mw_sample *sample)
{
	struct mw_data_src source = decode(sample);

	if (is_hitm_event(sample->role))
		return (struct mw_data_src){ .op = MW_OP_LOAD,
					     .hitm = true,
					     .locked = source.locked };
	if (sample->role == MW_EVENT_OTHER)
		return (struct mw_data_src){};
	/* Some drivers leave the operation out, and older ones call an E-core's stores loads. */
	if (sample->role == MW_EVENT_STORES)
		source.op = MW_OP_STORE;
	else if (sample->role == MW_EVENT_LOADS && source.op == MW_OP_NONE)
		source.op = MW_OP_LOAD;
	return source;
}

/*
 * From Ice Lake to Redwood Cove, Intel gives one data source to a modified line and to a clean one that a core of
 * the same socket forwards, and the kernel calls both HITM. The local event counts both on Skylake
 * servers already. Another socket's clean lines have a source of their own.
 */
static bool proves_write(const struct mw_setup *setup, enum mw_event_role role,
			 const struct mw_data_src *source)
{
	if (!source->hitm || source->may_be_clean || role == MW_EVENT_LOCAL_HITM)
		return false;
	if (role != MW_EVENT_LOADS || source->level == MW_LEVEL_REMOTE_CACHE)
		return true;
	return !setup->flags_clean_forwards;
}

static void count(struct mw_counts *counts, enum mw_event_role role,
		  const struct mw_data_src *source)
{
	counts->nr_samples++;
	if (source->op == MW_OP_NONE)
		return;
	counts->nr_hardware++;
	counts->nr_hitm += source->hitm;
	if (source->op == MW_OP_STORE) {
		counts->nr_stores++;
		return;
	}
	counts->nr_loads++;
	/* The HITM events pick out a kind of load, so they would skew these. */
	if (!is_hitm_event(role)) {
		counts->nr_locked += source->locked;
		counts->loads_by_level[source->level]++;
	}
}

static uint64_t weight_ns(const struct mw_sample *sample, const struct mw_data_src *source)
{
	uint64_t cycles = min(sample->latency, MAX_LATENCY_CYCLES),
		 period = min(sample->period, MAX_PERIOD);

	if (source->hitm && (!cycles || is_hitm_event(sample->role)))
		cycles = TRANSFER_CYCLES;
	else if (!source->hitm && source->op == MW_OP_STORE)
		return 0;
	return max(period, 1) * cycles * PICOSECONDS_PER_CYCLE / 1000 + 1;
}

bool mw_hardware_access(struct mw_grounds *grounds, const struct mw_record *record,
			struct mw_access *access)
{
	const struct mw_sample *sample = &record->sample;
	const struct mw_data_src described = describe(sample);
	struct mw_sample_totals *totals = &grounds->books.totals;
	/* perf gives no process for the idle task, or for one that is exiting. */
	bool in_kernel =
		sample->kernel && sample->address && record->pid > 0 && grounds->setup.sees_kernel;
	bool is_usable = in_kernel || mw_sample_has_user_address(sample);
	struct mw_data_src source = described;
	uint64_t period_ns;

	/* The HITM events count these loads already, but no stores. */
	if (source.hitm && sample->role == MW_EVENT_LOADS &&
	    has_hitm_event(&grounds->setup, sample, &source))
		source.hitm = false;

	count(&grounds->counts, sample->role, &source);
	if (source.op == MW_OP_NONE)
		return false;
	period_ns = weight_ns(sample, &source);
	if (!mw_has_timer(grounds))
		*(is_usable ? &totals->examined_ns : &totals->addressless_ns) += period_ns;
	if (!is_usable)
		return false;

	/* Clearing the registers each time, which stay unknown, would take a tenth of all time. */
	mw_clear(access, offsetof(struct mw_access, frame));
	access->time = record->time;
	access->period_ns = period_ns;
	access->ip = sample->ip;
	access->address = sample->address;
	access->pid = record->pid;
	access->tid = record->tid;
	access->cpu = sample->cpu;
	access->origin = MW_ORIGIN_HARDWARE;
	access->write = source.op == MW_OP_STORE || source.locked;
	access->atomic = source.locked;
	access->in_kernel = in_kernel;
	access->hitm = source.hitm;
	access->modified = proves_write(&grounds->setup, sample->role, &described);
	access->source = described;
	access->latency = min(sample->latency, MAX_LATENCY_CYCLES);
	access->duplicate = is_hitm_event(sample->role);
	return true;
}

void mw_hardware_count_once(struct mw_grounds *grounds, const struct mw_process *process,
			    const struct mw_sample *sample, struct mw_access *access)
{
	struct mw_access decoded;

	if (!is_hitm_event(sample->role) || !is_sampled(&grounds->setup, sample, MW_EVENT_LOADS))
		return;
	decoded = *access;
	mw_decode_precise(grounds->decoder, process, &decoded);
	if (decoded.atomic) {
		access->hitm = false;
		grounds->counts.nr_hitm--;
	}
}

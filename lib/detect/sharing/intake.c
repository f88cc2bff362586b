// SPDX-License-Identifier: GPL-2.0-only
/* Stage 1: each sample's stall is charged to its line and to its instruction. */
#include "detect/sharing/detector.h"

static bool charge_sweep(struct mw_sharing *sharing, struct mw_process *process,
			 const struct mw_access *access, const struct charge *charge,
			 struct tally *line)
{
	struct tally_key key = sweep_key(process, access->ip, line->key.backing);
	struct sighting sighting = {
		.offset = line->key.position + access->address % sharing->line_size,
		.is_repeat = line->nr_sightings > 1,
		.other_tid = line->other_tid,
	};
	struct suspect *suspect;
	struct tally *tally;

	line->pooled_ns += stall_ns(&charge->stall);
	line->nr_pooled_hitm += charge->stall.nr_hitm;
	tally = tallies_add(&sharing->tallies, key, &charge->stall, access->time);
	suspect = suspect_sighted(sharing, tally, process, access, charge);
	if (!suspect)
		return false;
	sweep_add_sighting(suspect->sweep, access, &sighting);
	/* The sweep's tally may have evicted the line's, and taken its slot. */
	if (charge->stall.nr_hitm && tally != line)
		suspect_adopt(sharing, line, suspect);
	return suspect_is_contended(suspect);
}

bool intake_stall(struct mw_sharing *sharing, struct mw_process *process,
		  const struct mw_access *access, const struct charge *charge)
{
	struct tally_key key = line_key(sharing, mw_process_place(process, access->address));
	struct tally *tally = tallies_add(&sharing->tallies, key, &charge->stall, access->time);
	bool contended = false, dominant = false;
	struct suspect *suspect;

	if (!tally)
		return false;
	if (tally->last_tid != access->tid)
		tally->other_tid = tally->last_tid;
	tally->last_tid = access->tid;
	tally->futex_ns += charge->is_futex ? stall_ns(&charge->stall) : 0;
	suspect = suspect_sighted(sharing, tally, process, access, charge);
	if (suspect) {
		evidence_add_sample(suspect->line->evidence, process, access, &charge->stall,
				    mw_core_of_access(sharing->topology, access));
		evidence_note_user(suspect->line->evidence, tally->other_tid);
		suspect->line->nr_direct += !charge->probed_ip;
		contended = suspect_is_contended(suspect);
		dominant = tally->nr_sightings >= MIN_SIGHTINGS &&
			   has_heat(tally, process, access->time, DOMINANT_ONE_IN);
	}
	if (!dominant && !charge->is_futex)
		contended |= charge_sweep(sharing, process, access, charge, tally);
	if (contended)
		rivals_note(sharing, access);
	return contended;
}

void intake_blind(struct mw_sharing *sharing, struct mw_process *process,
		  const struct mw_access *access, const struct charge *charge)
{
	struct tally *tally = tallies_add(&sharing->tallies, blind_key(process, access->ip),
					  &charge->stall, access->time);
	struct suspect *suspect = suspect_sighted(sharing, tally, process, access, charge);

	if (suspect && access->queued && !sharing->tracing)
		suspect->blind->nearby_site = charge->site;
}

static struct suspect *line_suspect(const struct mw_sharing *sharing,
				    const struct mw_process *process, uint64_t address)
{
	return suspect_find(sharing, line_key(sharing, mw_process_place(process, address)));
}

bool intake_has_weighed(const struct mw_sharing *sharing, const struct mw_process *process,
			uint64_t ip, uint64_t address)
{
	struct tally_key of_line = line_key(sharing, mw_process_place(process, address));
	struct tally_key of_sweep = sweep_key(process, ip, of_line.backing);
	const struct tally *line = tallies_find(&sharing->tallies, &of_line);
	const struct tally *sweep = tallies_find(&sharing->tallies, &of_sweep);

	if (line && (line->suspect || line->nr_sightings >= MIN_SIGHTINGS))
		return true;
	return sweep && (sweep->suspect ? !sweep_is_narrow(sweep->suspect->sweep) :
					  sweep->nr_sightings >= MIN_SIGHTINGS);
}

bool mw_sharing_wants(const struct mw_sharing *sharing, const struct mw_process *process,
		      const struct mw_access *access)
{
	return access->hitm || line_suspect(sharing, process, access->address);
}

bool mw_sharing_suspects_code(const struct mw_sharing *sharing, const struct mw_process *process,
			      uint64_t ip)
{
	mw_vec_for_each(suspect, &sharing->suspects)
		if ((*suspect)->process == process && (*suspect)->ip == ip)
			return true;
	return false;
}

/* Only HITM samples are cost. The others still tell who uses which bytes of a suspect. */
void intake_hardware_sample(struct mw_sharing *sharing, struct mw_process *process,
			    const struct mw_access *access)
{
	struct charge charge = { { .nr_samples = 1 } };
	const struct suspect *suspect;

	if (access->hitm) {
		charge.stall.hitm_ns = access->period_ns;
		charge.stall.nr_hitm = 1;
		charge.site = site_of(process, access);
		tallies_add(&sharing->tallies, site_key(charge.site), &charge.stall, access->time);
		intake_stall(sharing, process, access, &charge);
		return;
	}
	suspect = line_suspect(sharing, process, access->address);
	if (suspect)
		evidence_add_sample(suspect->line->evidence, process, access, &charge.stall,
				    mw_core_of_access(sharing->topology, access));
}

void intake_timer_sample(struct mw_sharing *sharing, struct mw_process *process,
			 const struct mw_access *access)
{
	struct charge charge = {
		.stall.direct_ns = access->queued ? 0 : access->period_ns,
		.stall.queued_ns = access->queued ? access->period_ns : 0,
		.stall.nr_samples = 1,
		.site = site_of(process, access),
	};

	/* Probes for these would hold up the verdict on a clean program. They make a finding's cost whole. */
	if (access->overrun && access->precision != MW_ADDRESS_EXACT &&
	    sharing->rivals.pid != access->pid)
		return;
	sharing->first_at = sharing->first_at ?: access->time;
	sharing->period_ns = access->period_ns;
	if (!(access->queued && access->duplicate))
		tallies_add(&sharing->tallies, site_key(charge.site),
			    &(struct stall){ access->period_ns, .nr_samples = 1 }, access->time);
	if (!access->queued)
		sharing->contended_site = 0;
	if (access->precision != MW_ADDRESS_EXACT)
		intake_blind(sharing, process, access, &charge);
	else if (intake_stall(sharing, process, access, &charge) && !access->queued)
		sharing->contended_site = charge.site;
}

/* A lock that is held for long hardly stalls at all, so the time in the kernel has to make it a suspect. */
static void intake_futex_call(struct mw_sharing *sharing, struct mw_process *process,
			      struct mw_access call, uint64_t word)
{
	struct charge charge = { { .direct_ns = call.period_ns, .nr_samples = 1 },
				 site_of(process, &call),
				 .is_futex = true };

	call = (struct mw_access){ call.time,
				   call.period_ns,
				   call.frame.ip,
				   word,
				   .pid = call.pid,
				   .tid = call.tid,
				   .cpu = call.cpu,
				   .size = sizeof(uint32_t),
				   .thinning = call.thinning,
				   .thread = call.thread,
				   .frame = call.frame,
				   .stack = call.stack };
	tallies_add(&sharing->tallies, site_key(charge.site), &charge.stall, call.time);
	intake_stall(sharing, process, &call, &charge);
}

void mw_sharing_delay(struct mw_sharing *sharing, struct mw_process *process,
		      const struct mw_access *access, const struct mw_futex *futex)
{
	enum futex_use use = futex->op ? locks_add_call(&sharing->locks, process, access, futex) :
					 FUTEX_DOUBTFUL;

	/* What contends inside a futex call is the program's lock or signal, and no line of the kernel's. */
	if (use == FUTEX_OF_LOCK)
		intake_futex_call(sharing, process, *access, futex->word);
	else if (use == FUTEX_DOUBTFUL && access->pauses)
		locks_add_spin(&sharing->locks, process, access);
	else if (use == FUTEX_DOUBTFUL && access->address)
		kernel_lines_add(&sharing->kernel, process, access);
}

void mw_sharing_note_pause(struct mw_sharing *sharing, pid_t pid)
{
	locks_note_pause(&sharing->locks, pid);
}

void mw_sharing_glance(struct mw_sharing *sharing, pid_t tid, uint64_t time,
		       const struct mw_glance *glance)
{
	const struct mw_thread *thread = mw_model_thread(sharing->model, tid);

	if (thread)
		locks_add_glance(&sharing->locks, thread, time, glance);
}

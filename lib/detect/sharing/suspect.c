// SPDX-License-Identifier: GPL-2.0-only
/* Stage 2: who becomes a suspect, who stops being one, and how soon each is looked at again. */
#include "detect/sharing/detector.h"

static bool may_be_shared(const struct tally *tally, const struct mw_process *process)
{
	if (process->nr_threads > 1 || tally->stall.nr_hitm)
		return true;
	if (tally->key.kind == TALLY_BLIND || tally->key.kind == TALLY_SITE)
		return mw_space_has_shared_data(&process->space);
	return mw_place_is_shared((struct mw_place){ .backing = tally->key.backing });
}

static bool deserves_suspicion(const struct tally *tally, const struct mw_process *process,
			       const struct charge *charge, uint64_t time)
{
	if (tally->nr_sightings < MIN_SIGHTINGS && !charge->is_steady)
		return false;
	if (may_be_shared(tally, process))
		return has_heat(tally, process, time,
				tally->key.kind == TALLY_SITE ? TRACED_ONE_IN : HOT_ONE_IN);
	/* The DRAM detectors need the addresses of a costly load, even in a thread that is alone. */
	return tally->key.kind == TALLY_BLIND && has_heat(tally, process, time, COSTLY_ONE_IN);
}

bool suspect_is_contended(const struct suspect *suspect)
{
	if (suspect->line)
		return line_is_contended(suspect);
	return suspect->sweep && sweep_nr_contended(suspect->sweep);
}

void suspect_free(struct suspect *suspect)
{
	if (suspect->line)
		evidence_free(suspect->line->evidence);
	free(suspect->line);
	sweep_free(suspect->sweep);
	free(suspect->blind);
	free(suspect->wait);
	mw_vec_free(&suspect->portions);
	mw_process_put(suspect->example.process);
	mw_example_uninit(&suspect->example);
	suspect->tally->suspect = NULL;
	mw_process_put(suspect->process);
	free(suspect);
}

/* A contended suspect is worth all that it has cost; another, only what it costs now. */
static uint64_t worth_of(const struct suspect *suspect, uint64_t time)
{
	const struct tally *tally = suspect->tally;

	return mw_heat_at(&tally->heat, time) +
	       (suspect_is_contended(suspect) ? stall_ns(&tally->stall) : tally->stall.hitm_ns);
}

/* Gives @tally a suspect, if there is room or if one can be evicted for the sake of @sponsor. */
static struct suspect *add_suspect(struct mw_sharing *sharing, struct tally *tally,
				   const struct tally *sponsor, uint64_t time)
{
	struct suspect **least = NULL, *suspect;

	if (sharing->suspects.count == MAX_SUSPECTS) {
		mw_vec_for_each(entry, &sharing->suspects)
			if (*entry != sharing->watched && *entry != sharing->tracing &&
			    *entry != sponsor->suspect &&
			    (!least || worth_of(*entry, time) < worth_of(*least, time)))
				least = entry;
		if (!least ||
		    EVICTION_MARGIN * worth_of(*least, time) >= mw_heat_at(&sponsor->heat, time))
			return NULL;
		sharing->tallies.nr_evicted++;
		suspect_free(*least);
		mw_vec_remove(&sharing->suspects, least - sharing->suspects.items);
	}

	suspect = mw_zalloc(sizeof(*suspect));
	suspect->tally = tally;
	if (tally->key.kind == TALLY_LINE) {
		suspect->line = mw_zalloc(sizeof(*suspect->line));
		suspect->line->evidence =
			evidence_new((struct mw_place){ tally->key.backing, tally->key.position },
				     sharing->line_size);
	} else if (tally->key.kind == TALLY_SWEEP) {
		suspect->sweep = mw_zalloc(sizeof(*suspect->sweep));
	} else if (tally->key.kind == TALLY_BLIND) {
		suspect->blind = mw_zalloc(sizeof(*suspect->blind));
	} else {
		suspect->wait = mw_zalloc(sizeof(*suspect->wait));
	}
	*mw_vec_push(&sharing->suspects) = tally->suspect = suspect;
	return suspect;
}

/* A new thread takes the slot of the one that was sampled longest ago. */
static void note_thread(struct suspect *suspect, const struct mw_access *access,
			uint64_t nr_samples)
{
	struct sampled_thread *slot = suspect->threads;

	for (struct sampled_thread *other = slot; other < suspect->threads + MAX_SAMPLED_THREADS;
	     other++)
		if (other->tid == access->tid ||
		    (slot->tid != access->tid && other->last_at < slot->last_at))
			slot = other;
	if (slot->tid != access->tid)
		*slot = (struct sampled_thread){ .tid = access->tid };
	slot->nr_samples += nr_samples;
	slot->last_at = access->time;
}

/* The stacks of several threads can lie in one mapping, but each thread's variables are just above its pointer. */
static bool is_on_own_stack(const struct mw_process *process, const struct mw_access *access)
{
	/* No goroutine can reach into the frames of another. */
	if (access->task && access->stack_relative)
		return true;
	return access->address - access->frame.sp + MW_MAX_LINE_SIZE < FRAMES_REACH &&
	       is_on_stack(process, access->frame.sp, access->address);
}

static void note_portion(struct suspect *suspect, const struct charge *charge)
{
	mw_vec_for_each(portion, &suspect->portions) {
		if (portion->site == charge->site && portion->probed_ip == charge->probed_ip) {
			portion->ns += stall_ns(&charge->stall);
			return;
		}
	}
	if (suspect->portions.count < MAX_PORTIONS)
		*mw_vec_push(&suspect->portions) =
			(struct portion){ charge->site, charge->probed_ip,
					  stall_ns(&charge->stall) };
}

void suspect_adopt(struct mw_sharing *sharing, struct tally *line, struct suspect *parent)
{
	if (parent->sweep->nr_adopted == MAX_ADOPTED ||
	    (line->suspect && line->suspect->line->specimen_for))
		return;
	if (!line->suspect) {
		if (!add_suspect(sharing, line, parent->tally, parent->last_at))
			return;
		line->suspect->process = mw_process_get(parent->process);
	}
	line->suspect->line->specimen_for = parent->tally->key.position;
	parent->sweep->nr_adopted++;
}

struct suspect *suspect_sighted(struct mw_sharing *sharing, struct tally *tally,
				struct mw_process *process, const struct mw_access *access,
				const struct charge *charge)
{
	struct suspect *suspect = tally ? tally->suspect : NULL;

	if (tally && !suspect && deserves_suspicion(tally, process, charge, access->time))
		suspect = add_suspect(sharing, tally, tally, access->time);
	if (!suspect)
		return NULL;

	mw_process_get(process);
	mw_process_put(suspect->process);
	suspect->process = process;
	suspect->ip = access->ip;
	suspect->may_be_shared = suspect->may_be_shared || may_be_shared(tally, process);
	suspect->last_at = max(suspect->last_at, access->time);
	note_thread(suspect, access, charge->stall.nr_samples);
	note_portion(suspect, charge);
	suspect->is_on_own_stack = (suspect->is_on_own_stack || !suspect->example.process) &&
				   access->precision == MW_ADDRESS_EXACT &&
				   is_on_own_stack(process, access);
	if (!suspect->example.process)
		mw_example_init(&suspect->example, mw_process_get(process), access);
	return suspect;
}

bool suspect_is_cleared(const struct suspect *suspect)
{
	return suspect->line ? line_is_cleared(suspect) :
			       suspect->sweep && sweep_is_cleared(suspect->sweep);
}

static unsigned int patience_with(const struct suspect *suspect, uint64_t now)
{
	if (suspect_is_cleared(suspect) || (suspect->line && line_is_tentative(suspect)))
		return 1;
	if (suspect->line && line_has_rivals(suspect))
		return PATIENCE_WITH_RIVALS;
	return suspect->changes_hands || suspect_is_costly(suspect, now) ? PATIENCE_IF_MOVING :
									   PATIENCE;
}

static bool is_well_known(const struct suspect *suspect)
{
	unsigned int nr_contended;

	if (!suspect->line)
		return suspect->sweep && sweep_nr_contended(suspect->sweep) >= AMPLE_SPECIMENS;
	nr_contended = suspect->line->looks.nr_contended;
	return nr_contended >= AMPLE_WINDOWS_IF_UNCLEAR ||
	       (nr_contended >= AMPLE_WINDOWS && !shows_handovers(suspect->line->evidence));
}

void suspect_reschedule(struct suspect *suspect, uint64_t now, bool contended)
{
	bool well_known = is_well_known(suspect);
	unsigned int patience;

	suspect->changes_hands |= contended;
	patience = patience_with(suspect, now);
	suspect->nr_misses = contended ? 0 : suspect->nr_misses + 1;
	suspect->routine = well_known || suspect->nr_misses >= patience;
	suspect->due_at = now + (well_known ? RECHECK_NS : 0);
	if (suspect->nr_misses >= patience)
		suspect->due_at += FIRST_BACKOFF_NS
				   << min(suspect->nr_misses - patience, MAX_BACKOFF_SHIFT);
}

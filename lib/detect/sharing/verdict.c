// SPDX-License-Identifier: GPL-2.0-only
/* Stage 5: each suspect is convicted, cleared or left undecided. */
#include "detect/sharing/doubt.h"

/*
 * Tries one kind of evidence, and fills in the rest of @conflict. Returns the share of the suspect's
 * stall that sharing explains, or 0 if this evidence does not convict it.
 */
typedef double proof_fn(const struct mw_sharing *sharing, const struct suspect *suspect,
			struct mw_conflict *conflict);

/* A specimen is seldom sampled itself, so each thread's first access stands for all its lines. */
static void credit_samples(const struct suspect *suspect, struct mw_conflict *conflict)
{
	for (unsigned int i = 0; i < MAX_SAMPLED_THREADS; i++) {
		mw_vec_for_each(accessor, &conflict->accessors) {
			if (accessor->tid == suspect->threads[i].tid &&
			    sweep_key(accessor->process, accessor->ip, 0).position ==
				    suspect->tally->key.position) {
				accessor->nr_samples = suspect->threads[i].nr_samples;
				break;
			}
		}
	}
}

static double by_breakpoints(const struct mw_sharing *sharing, const struct suspect *suspect,
			     struct mw_conflict *conflict)
{
	double explained;

	if (suspect->line)
		return line_prove(suspect, conflict);
	explained = sweep_prove(suspect->sweep, conflict);
	credit_samples(suspect, conflict);
	return explained;
}

/* Of the lines that a sweep adopted, one with the commonest verdict; NULL if none has any. */
static const struct evidence *typical_specimen(const struct mw_sharing *sharing,
					       const struct tally_key *sweep)
{
	const struct evidence *typical = NULL;
	unsigned int votes[MW_NR_KINDS] = {}, most = 0;

	mw_vec_for_each(entry, &sharing->suspects) {
		const struct hot_line *line = (*entry)->line;
		struct mw_conflict trial = {};

		if (line && line->specimen_for == sweep->position &&
		    line->evidence->line.backing == sweep->backing &&
		    prove_by_pairs(line->evidence, &trial) && ++votes[trial.kind] > most) {
			most = votes[trial.kind];
			typical = line->evidence;
		}
		mw_vec_free(&trial.accessors);
	}
	return typical;
}

static double by_hardware(const struct mw_sharing *sharing, const struct suspect *suspect,
			  struct mw_conflict *conflict)
{
	const struct tally *tally = suspect->tally;
	const struct evidence *evidence;

	if (tally->stall.nr_hitm < MIN_SAMPLES)
		return 0;
	evidence = suspect->line ? suspect->line->evidence : typical_specimen(sharing, &tally->key);
	if (!evidence || !prove_by_pairs(evidence, conflict))
		return 0;
	return (double)tally->stall.hitm_ns / (double)stall_ns(&tally->stall);
}

/* The timer alone is trusted only where breakpoints were refused before they could settle it. */
static double by_timer(const struct mw_sharing *sharing, const struct suspect *suspect,
		       struct mw_conflict *conflict)
{
	const struct stall *stall = &suspect->tally->stall;

	if (!suspect->line || !suspect->refusal || suspect->line->settled)
		return 0;
	/* Queued time goes to a nearby store by guess, and only hits could show that it even runs. */
	if (stall_is_mostly_queued(stall))
		return 0;
	return prove_by_closeness(suspect->line->evidence, &suspect->line->evidence->close,
				  CLOSE_SAMPLES_NS, conflict);
}

/*
 * Among many more threads than CPUs, windows seldom catch two users at once. But threads that never sleep keep
 * a CPU for a whole time slice, so samples that are much closer than that show them running together.
 */
static double by_time_slices(const struct mw_sharing *sharing, const struct suspect *suspect,
			     struct mw_conflict *conflict)
{
	const struct stall *stall = &suspect->tally->stall;
	const struct hot_line *line = suspect->line;
	double explained;

	if (!line || !line->is_crowded || line->nr_clear > line->looks.nr_contended ||
	    stall_is_mostly_queued(stall))
		return 0;
	explained = prove_by_closeness(line->evidence, &line->evidence->in_one_slice, ONE_SLICE_NS,
				       conflict);
	conflict->watched = coverage_watched(&line->evidence->coverage);
	return min(explained, line_share_in_company(suspect));
}

/* The surest first. The first one that convicts has the last word. */
static proof_fn *const proofs[] = { by_breakpoints, by_hardware, by_timer, by_time_slices };

/* Returns the share of the stall that sharing explains. If it is not 0, the caller frees the accessors. */
static double convict(const struct mw_sharing *sharing, const struct suspect *suspect,
		      struct mw_conflict *conflict)
{
	double factor = suspect->portions.count ?
				backlog_factor(sharing, suspect, suspect->portions.items) :
				1;
	const struct tally *tally = suspect->tally;

	if (!(suspect->line || suspect->sweep) ||
	    (double)tally->stall.nr_samples * factor < MIN_SAMPLES || !stall_ns(&tally->stall))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(proofs); i++) {
		double explained;

		*conflict = (struct mw_conflict){
			.sweep = suspect->sweep,
			.span = suspect->sweep ? suspect->sweep->highest - suspect->sweep->lowest :
						 0,
			.nr_hitm = tally->stall.nr_hitm,
			.nr_pooled_hitm = tally->nr_pooled_hitm,
			.stalled = tally->stall.nr_samples > tally->stall.nr_hitm,
			.refusal = suspect->refusal,
			.first_at = tally->first_at,
			.last_at = suspect->last_at,
		};
		explained = proofs[i](sharing, suspect, conflict);
		if (explained > 0)
			return explained;
		mw_vec_free(&conflict->accessors);
	}
	return 0;
}

static struct mw_conflict describe_undecided(const struct suspect *suspect, enum mw_doubt doubt)
{
	struct mw_conflict conflict = {
		.kind = MW_NR_KINDS,
		.doubt = doubt,
		.sweep = suspect->sweep,
		.line = { suspect->tally->key.backing, suspect->tally->key.position },
		.refusal = suspect->refusal,
	};

	if (suspect->line)
		mw_vec_for_each(accessor, &suspect->line->evidence->accessors)
			*mw_vec_push(&conflict.accessors) = *accessor;
	if (!conflict.accessors.count && suspect->example.process)
		*mw_vec_push(&conflict.accessors) = suspect->example;
	return conflict;
}

/* One bug in many threads spreads over many lines, of which none need be costly alone. */
static unsigned int count_costly(const struct mw_conflicts *conflicts)
{
	unsigned int count = 0;

	mw_vec_for_each(conflict, &conflicts->undecided) {
		const struct mw_process *process = conflict->accessors.items[0].process;
		uint64_t ns = 0;

		mw_vec_for_each(other, &conflicts->undecided)
			ns += other->accessors.items[0].process == process ? other->cost_ns : 0;
		count += is_costly(ns, process);
	}
	return count;
}

static void claim_convicted(struct claimant *claimant, double explained)
{
	claimant->parts[claimant->suspect->line ? CLAIM_LINE_CONVICTED : CLAIM_SWEEP_CONVICTED] =
		explained;
	claimant->parts[cleared_claim_of(claimant->suspect)] = 1 - explained;
}

/* Whether it lies near @line, shows signs of sharing, and has not been seen to be harmless. */
static bool may_be_akin(const struct suspect *suspect, uint64_t line, unsigned int line_size)
{
	uint64_t reach = (uint64_t)KIN_REACH_LINES * line_size;
	const struct sweep *sweep = suspect->sweep;

	if (sweep)
		return !sweep->nr_peaceful && sweep->nr_crossings >= MIN_CROSSINGS &&
		       mw_distance(sweep->lowest, line) <= reach &&
		       mw_distance(sweep->highest, line) <= reach &&
		       sweep->nr_specimens == sweep_nr_contended(sweep);
	return suspect->line && mw_distance(suspect->tally->key.position, line) <= reach &&
	       line_has_rivals(suspect) && !suspect->line->nr_clear;
}

static bool runs_instruction(const struct suspect *suspect, uint64_t ip)
{
	for (size_t i = 0; suspect->line && i < suspect->line->evidence->accessors.count; i++)
		if (suspect->line->evidence->accessors.items[i].ip == ip)
			return true;
	return suspect->ip == ip;
}

/* Whether it goes over the same memory as @model, a convicted sweep, and has not been seen to be harmless. */
static bool sweeps_alongside(const struct sweep *sweep, const struct sweep *model)
{
	uint64_t margin = (model->highest - model->lowest) / KIN_MARGIN_ONE_IN;

	return sweep && sweep->nr_specimens == sweep_nr_contended(sweep) &&
	       sweep->lowest + margin >= model->lowest && sweep->highest <= model->highest + margin;
}

/* Whether @suspect is of the same array and code as @model, which was convicted by @proof. */
static bool is_akin(const struct suspect *suspect, const struct suspect *model,
		    const struct mw_conflict *proof, unsigned int line_size)
{
	if (suspect->tally->key.backing != model->tally->key.backing ||
	    !(model->line ? may_be_akin(suspect, model->tally->key.position, line_size) :
			    sweeps_alongside(suspect->sweep, model->sweep)))
		return false;
	mw_vec_for_each(accessor, &proof->accessors)
		if (runs_instruction(suspect, accessor->ip))
			return true;
	return false;
}

/*
 * Among many threads, each line of an array takes long to prove. The first stands for those like it that have
 * yet to be judged. Returns the index of that conflict, or @index.
 */
static size_t follow_kin(const struct mw_sharing *sharing, struct claimant *claimants,
			 const struct mw_conflict *outcomes, size_t index)
{
	struct claimant *claimant = &claimants[index];

	for (size_t i = 0; !outcomes[index].accessors.count && i < sharing->suspects.count; i++) {
		if (outcomes[i].accessors.count &&
		    (line_held_the_same(claimant->suspect, &outcomes[i]) ||
		     (outcomes[index].doubt && is_akin(claimant->suspect, claimants[i].suspect,
						       &outcomes[i], sharing->line_size)))) {
			double explained = claimants[i].parts[CLAIM_LINE_CONVICTED] +
					   claimants[i].parts[CLAIM_SWEEP_CONVICTED];

			*claimant = (struct claimant){ claimant->suspect };
			claim_convicted(claimant, explained);
			return i;
		}
	}
	return index;
}

static void add_outcome(struct mw_conflicts *conflicts, const struct claimant *claimant,
			struct mw_conflict *conflict)
{
	const uint64_t *ns = claimant->ns;
	uint64_t undecided_ns =
		ns[CLAIM_SUSPICIOUS] + ns[CLAIM_QUEUED_UNEXAMINED] + ns[CLAIM_UNEXAMINED];

	conflicts->cleared_ns += ns[CLAIM_CLEARED] + ns[CLAIM_QUEUED_CLEARED];
	if (conflict->accessors.count) {
		*mw_vec_push(&conflicts->list) = *conflict;
	} else if (undecided_ns) {
		*conflict = describe_undecided(claimant->suspect, conflict->doubt);
		conflict->cost_ns = undecided_ns;
		conflicts->undecided_ns += undecided_ns;
		conflicts->contended_ns +=
			conflict->doubt == MW_DOUBT_SELDOM_CONTENDED ? undecided_ns : 0;
		*mw_vec_push(&conflicts->undecided) = *conflict;
	}
}

void mw_sharing_conclude(const struct mw_sharing *sharing, const struct mw_process *process,
			 struct mw_conflicts *conflicts)
{
	size_t count = sharing->suspects.count, models[MAX_SUSPECTS];
	struct claimant *claimants = mw_zalloc((count + 1) * sizeof(*claimants));
	struct mw_conflict *outcomes = mw_zalloc((count + 1) * sizeof(*outcomes));

	for (size_t i = 0; i < count; i++) {
		const struct suspect *suspect = sharing->suspects.items[i];
		struct claimant *claimant = &claimants[i];
		double explained;

		claimant->suspect = suspect;
		if (process && suspect->process != process)
			continue;
		explained = convict(sharing, suspect, &outcomes[i]);
		if (explained)
			claim_convicted(claimant, explained);
		else
			outcomes[i] =
				(struct mw_conflict){ .doubt = doubt_claim(sharing, claimant) };
	}
	for (size_t i = 0; i < count; i++)
		models[i] = follow_kin(sharing, claimants, outcomes, i);
	shares_settle(sharing, claimants, count);
	for (size_t i = 0; i < count; i++) {
		outcomes[models[i]].cost_ns += claimants[i].ns[CLAIM_LINE_CONVICTED] +
					       claimants[i].ns[CLAIM_SWEEP_CONVICTED];
		outcomes[models[i]].unexplained_ns += claimants[i].ns[CLAIM_CLEARED];
		outcomes[models[i]].futex_ns += claimants[i].suspect->tally->futex_ns;
		outcomes[models[i]].has_kin |= models[i] != i;
	}

	*conflicts = (struct mw_conflicts){ .line_size = sharing->line_size,
					    .nr_evicted = sharing->tallies.nr_evicted };
	for (size_t i = 0; i < count; i++)
		add_outcome(conflicts, &claimants[i], &outcomes[i]);
	kernel_lines_conclude(&sharing->kernel, process, conflicts);
	locks_charge(&sharing->locks, conflicts);
	conflicts->nr_undecided = count_costly(conflicts);
	free(outcomes);
	free(claimants);
}

void mw_conflicts_uninit(struct mw_conflicts *conflicts)
{
	mw_vec_for_each(conflict, &conflicts->list)
		mw_conflict_uninit(conflict);
	mw_vec_for_each(conflict, &conflicts->undecided)
		mw_conflict_uninit(conflict);
	mw_vec_free(&conflicts->list);
	mw_vec_free(&conflicts->undecided);
}

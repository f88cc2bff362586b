// SPDX-License-Identifier: GPL-2.0-only
#include "judge/account.h"
#include "judge/status.h"

const char *mw_status_lack(const struct mw_panel *panel, const struct mw_health *health,
			   enum mw_detector detector)
{
	const struct mw_seat *seat = panel->seat_of[detector];

	return health->lacks[detector] ?:
		       seat->ops->lack ? seat->ops->lack(seat->state, detector) :
					 NULL;
}

static char *explain_gap(const struct mw_grounds *grounds, const struct mw_health *health,
			 const struct mw_process *process, enum mw_detector detector)
{
	if (!process && health->ending)
		return mw_format("watching ended early: %s", health->ending);
	return mw_detector_is_of_sockets(detector) ? NULL :
						     mw_explain_missed(grounds, health, process);
}

/* The most basic trouble is the one to tell the user. A detector that has judged something did work. */
static struct mw_status weigh(const struct mw_assessment *assessment, char *gap)
{
	if (assessment->lack && !assessment->has_judged)
		return (struct mw_status){ MW_DETECTOR_UNAVAILABLE, assessment->lack };
	if (gap)
		return (struct mw_status){ MW_DETECTOR_INCONCLUSIVE, gap };
	if (assessment->too_few)
		return (struct mw_status){ assessment->has_judged ? MW_DETECTOR_INCONCLUSIVE :
								    MW_DETECTOR_TOO_FEW_SAMPLES,
					   assessment->too_few };
	return (struct mw_status){ assessment->doubt ? MW_DETECTOR_INCONCLUSIVE : MW_DETECTOR_OK,
				   assessment->doubt };
}

struct mw_status mw_status_decide(const struct mw_grounds *grounds, const struct mw_panel *panel,
				  const struct mw_health *health, const struct mw_process *process,
				  enum mw_detector detector, struct mw_assessment assessment)
{
	const char *lack = mw_status_lack(panel, health, detector);
	const struct mw_seat *seat = panel->seat_of[detector];
	char *gap = explain_gap(grounds, health, process, detector);
	struct mw_status status;

	if (lack) {
		free(assessment.lack);
		assessment.lack = mw_strdup(lack);
	}
	if (seat->ops->assess)
		seat->ops->assess(seat->state, detector, process, health, &assessment);
	else
		mw_assess_samples(grounds, health, process, &assessment);
	status = weigh(&assessment, gap);
	status.reason = mw_text_copy(status.reason);
	free(gap);
	free(assessment.lack);
	free(assessment.too_few);
	free(assessment.doubt);
	return status;
}

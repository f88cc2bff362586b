// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "finding/report.h"

void mw_report_warn(struct mw_report *report, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	*mw_vec_push(&report->warnings) = mw_text_copy(text);
}

static void add_context(struct mw_findings *findings, const struct mw_report *report)
{
	mw_vec_for_each(finding, &findings->list) {
		finding->knows_hitm = report->knows_hitm;
		finding->hitm_is_peer_snoop = report->sampler == MW_SAMPLER_SPE;
		finding->of_load_latency = report->transport == MW_TRANSPORT_FILE &&
					   !mw_kind_is_of_socket(finding->kind);
		finding->dram.sockets_summed = report->sockets_summed;
	}
}

void mw_report_complete(struct mw_report *report)
{
	mw_findings_rank(&report->findings);
	add_context(&report->findings, report);
	mw_findings_rank(&report->suspects);
	add_context(&report->suspects, report);
	add_context(&report->measurements, report);
}

static void socket_figures_uninit(struct mw_socket_figures *socket)
{
	mw_vec_for_each(channel, &socket->channels)
		free(channel->name);
	mw_vec_free(&socket->channels);
	mw_vec_free(&socket->timeline);
}

static void kernel_time_uninit(struct mw_kernel_time *kernel)
{
	mw_vec_for_each(entry, &kernel->entries) {
		free(entry->name);
		mw_location_uninit(&entry->origin);
	}
	mw_vec_for_each(function, &kernel->functions)
		free(function->name);
	mw_vec_free(&kernel->entries);
	mw_vec_free(&kernel->functions);
	free(kernel->lack);
}

void mw_report_uninit(struct mw_report *report)
{
	kernel_time_uninit(&report->kernel);
	mw_findings_uninit(&report->findings);
	mw_findings_uninit(&report->suspects);
	mw_vec_for_each(warning, &report->warnings)
		free(*warning);
	mw_vec_free(&report->warnings);
	free(report->name);
	free(report->no_breakpoints);
	free(report->tracking_gap);
	mw_findings_uninit(&report->measurements);
	for (size_t i = 0; i < MW_NR_DETECTORS; i++)
		free(report->detectors[i].reason);
	mw_vec_for_each(socket, &report->controllers)
		socket_figures_uninit(socket);
	mw_vec_free(&report->controllers);
	mw_vec_for_each(repair, &report->repairs) {
		free(repair->headline);
		free(repair->problem);
		free(repair->remapping.reason);
	}
	mw_vec_free(&report->repairs);
	json_object_put(report->saved);
	*report = (struct mw_report){};
}

const char *mw_doubt_of(const struct mw_report *report, enum mw_detector detector)
{
	const struct mw_status *status = &report->detectors[detector];

	if (status->state == MW_DETECTOR_OK)
		return NULL;
	return status->reason ?: "its memwatch had no such detector";
}

void mw_add_doubt(struct mw_report *report, enum mw_detector detector, const char *reason)
{
	struct mw_status *status = &report->detectors[detector];

	if (status->state != MW_DETECTOR_OK)
		return;
	free(status->reason);
	*status = (struct mw_status){ MW_DETECTOR_INCONCLUSIVE, mw_strdup(reason) };
}

bool mw_is_of_controllers(const struct mw_report *report)
{
	return report->transport == MW_TRANSPORT_FILE && report->controllers.count;
}

enum mw_detector mw_main_detector(const struct mw_report *report)
{
	return mw_is_of_controllers(report) ? MW_DETECT_CHANNELS : MW_DETECT_SHARING;
}

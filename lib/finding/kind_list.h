/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_FINDING_KIND_LIST_H
#define MW_FINDING_KIND_LIST_H

/*
 * The table of kinds, with a row for each. KIND(MW_FOO, foo) stands for mw_kind_foo, which a file in
 * lib/kinds defines. A kind that brings a new detector names that in its row, and its file defines
 * mw_detector_foo too. Only the names are ever stored or sent, so the numbers are free to change.
 */
/* clang-format off */
#define MW_KINDS(KIND, DETECTOR) \
	KIND(MW_FALSE_SHARING, false_sharing)			DETECTOR(MW_DETECT_SHARING, sharing) \
	KIND(MW_TRUE_SHARING, true_sharing) \
	KIND(MW_MIXED_SHARING, mixed_sharing) \
	KIND(MW_DRAM_CONTENTION, dram_contention)		DETECTOR(MW_DETECT_CONTENTION, contention) \
	KIND(MW_NUMA_IMBALANCE, numa_imbalance)			DETECTOR(MW_DETECT_NUMA, numa) \
	KIND(MW_CHANNEL_IMBALANCE, channel_imbalance)		DETECTOR(MW_DETECT_CHANNELS, channels) \
	KIND(MW_ROW_BUFFER_CONFLICTS, row_buffer_conflicts)	DETECTOR(MW_DETECT_ROW_BUFFERS, row_buffers) \
	KIND(MW_MEMORY_BOUND, memory_bound)			DETECTOR(MW_DETECT_MEMORY_BOUND, memory_bound) \
	KIND(MW_SPLIT_LOCK, split_lock)				DETECTOR(MW_DETECT_SPLIT_LOCKS, split_locks)
/* clang-format on */

/* What a row can be expanded to. */
#define MW_AS_NOTHING(id, name)
#define MW_AS_ENUMERATOR(id, name) id,
#define MW_DECLARE_KIND(id, name) extern const struct mw_kind_info mw_kind_##name;
#define MW_DECLARE_DETECTOR(id, name) extern const struct mw_detector_info mw_detector_##name;
#define MW_POINT_TO_KIND(id, name) [id] = &mw_kind_##name,
#define MW_POINT_TO_DETECTOR(id, name) [id] = &mw_detector_##name,

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_PROCESS_AGENT_H
#define MW_PROCESS_AGENT_H

/* Of the thread that a process has while its bytes are remapped. */
#define MW_AGENT_NAME "memwatch-agent"

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* memwatchctl's end of the talk with an agent. Its answers are the patient's, and are not trusted. */
#ifndef MW_REPAIR_REMAP_LINK_H
#define MW_REPAIR_REMAP_LINK_H

#include "repair/remap/patient.h"
#include "repair/remap/protocol.h"

/**
 * struct mw_agent - the caller sets the first two fields, and @socket to -1
 * @refusal: says why, whenever one of these functions fails
 * @base: where its code lies, if we have loaded it; then also @rseq_signature, as in struct mw_injection
 * @status: its last answer
 */
struct mw_agent {
	struct mw_patient *patient;
	struct mw_refusal *refusal;
	int socket;
	pid_t tid;
	uint64_t base;
	uint32_t rseq_signature;
	struct mw_agent_status status;
};

const struct mw_agent_header *mw_agent_header(void);

/* The thread of the agent that is in the patient, or 0. */
pid_t mw_agent_thread(const struct mw_patient *patient);
bool mw_agent_connect(struct mw_agent *agent, pid_t tid);
/* Puts a new one into the patient, ready for a plan. */
bool mw_agent_load(struct mw_agent *agent);
/* Has it undo everything, and returns once it has. */
bool mw_agent_end(struct mw_agent *agent);
void mw_agent_close(struct mw_agent *agent);

/* Fails if there is no answer. The agent's own error is in the status. */
bool mw_agent_ask(struct mw_agent *agent, struct mw_agent_request request);
/* Fetches the status, and changes nothing. */
bool mw_agent_poll(struct mw_agent *agent);
/* Fails on the agent's error too. @purpose completes "it could not". */
bool mw_agent_order(struct mw_agent *agent, struct mw_agent_request request, const char *purpose);

/* Reads the status that the latest agent has left behind, and refuses for its reason. False if none has. */
bool mw_agent_read_ending(struct mw_agent *agent);

#endif

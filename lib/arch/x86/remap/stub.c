// SPDX-License-Identifier: GPL-2.0-only
/*
 * A gate runs the instructions that lead up to a system call, asks the agent, and goes back to the
 * program's own system call instruction. So a thread that sleeps in the call has its usual backtrace.
 */
#include "arch/x86/remap/movable.h"
#include "port/agent.h"
#include "repair/remap/gated.h"

#define CALL_SIZE 2

/* @calls and @futex_operations label a bit for each number that is gated. */
struct writer {
	struct x86_assembler as;
	const struct mw_text *text;
	uint64_t before_call;
	uint64_t after_call;
	size_t calls;
	size_t futex_operations;
};

static void write_bits(struct writer *writer)
{
	uint8_t calls[MW_NR_CALLS / 8] = {}, operations[MW_NR_CALLS / 8] = {};

	for (unsigned int i = 0; i < MW_NR_CALLS; i++) {
		calls[i / 8] |= mw_call_is_gated(i) << i % 8;
		operations[i / 8] |= mw_futex_is_gated(i) << i % 8;
	}
	x86_way_back(&writer->as, 0, 0);
	x86_bind(&writer->as, writer->calls);
	x86_bytes(&writer->as, calls, sizeof(calls));
	x86_bind(&writer->as, writer->futex_operations);
	x86_bytes(&writer->as, operations, sizeof(operations));
}

static void pass_unless_in(struct x86_assembler *as, ZydisEncoderOperand number, size_t bits,
			   size_t if_beyond, size_t pass)
{
	ZydisEncoderOperand table = x86_at_label(bits);

	table.mem.size = sizeof(uint32_t);
	x86_emit(as, CMP, number, x86_number(MW_NR_CALLS));
	x86_jump_if(as, X86_IF_NOT_BELOW, if_beyond);
	x86_emit(as, BT, table, number);
	x86_jump_if(as, X86_IF_NOT_BELOW, pass);
}

/* Calls that can be cancelled must stay out of the agent's code, from where there is no way back. */
static void write_filter(struct writer *writer, int call, size_t ask, size_t pass)
{
	struct x86_assembler *as = &writer->as;

	if (call == MW_UNKNOWN_CALL) {
		pass_unless_in(as, X86(EAX), writer->calls, pass, pass);
		x86_emit(as, CMP, X86(EAX), x86_number(SYS_futex));
		x86_jump_if(as, X86_IF_NOT_EQUAL, ask);
	}
	if (call == MW_UNKNOWN_CALL || call == SYS_futex)
		pass_unless_in(as, X86(ESI), writer->futex_operations, ask, pass);
}

static void call_agent(struct x86_assembler *as, uint64_t function)
{
	x86_emit(as, LEA, X86(RSP), x86_at(ZYDIS_REGISTER_RSP, -X86_RED_ZONE));
	x86_emit(as, CALL, x86_value(as, function));
	x86_emit(as, LEA, X86(RSP), x86_at(ZYDIS_REGISTER_RSP, X86_RED_ZONE));
}

static void write_lead_up(struct writer *writer, uint64_t start, uint64_t end)
{
	struct x86_movable step;

	for (uint64_t address = start; address != end; address = x86_end_of(&step)) {
		if (address > end || !x86_movable_at(writer->text, address, &step) ||
		    step.flow != X86_FALLS_THROUGH) {
			writer->as.failed = true;
			return;
		}
		x86_move(&writer->as, step.bytes, step.length, address, 0);
	}
}

/* The flags are taken to be dead, since compilers assume that a system call destroys them. */
static void write_gate(struct writer *writer, const struct mw_gate *gate)
{
	const struct mw_site *site = gate->site;
	struct x86_assembler *as = &writer->as;
	size_t ask = x86_labels(as, 3), pass = ask + 1, done = ask + 2;
	uint64_t start = gate->start, restart = gate->can_restart ? start : 0;
	uint64_t end = site->address + CALL_SIZE;

	/* A signal starts it all over, for anywhere later in the program's code is past the gate. */
	x86_way_back(as, restart, 0);
	write_lead_up(writer, start, site->address);
	write_filter(writer, site->call, ask, pass);

	x86_bind(as, ask);
	x86_way_back(as, 0, 0);
	call_agent(as, writer->before_call);
	x86_jump_if(as, X86_IF_ABOVE, pass);
	x86_jump_if(as, X86_IF_BELOW, done);
	x86_emit_bare(as, SYSCALL);
	call_agent(as, writer->after_call);
	x86_way_back(as, end, 0);
	x86_jump(as, done);

	x86_bind(as, pass);
	x86_way_back(as, restart, 0);
	if (start == site->address)
		x86_emit_bare(as, SYSCALL);
	else
		x86_jump(as, x86_label_at(as, site->address));
	x86_bind(as, done);
	x86_way_back(as, end, 0);
	x86_jump(as, x86_label_at(as, end));
}

bool mw_arch_make_gates(const struct mw_translation_job *job, const struct mw_gates *gates,
			uint64_t agent, const struct mw_agent_header *header,
			struct mw_translation *translation)
{
	struct writer writer = { .text = job->text,
				 .before_call = agent + header->before_call,
				 .after_call = agent + header->after_call };
	struct x86_assembler *as = &writer.as;
	size_t first;

	x86_begin(as, job->start, translation);
	writer.calls = x86_labels(as, 1);
	writer.futex_operations = x86_labels(as, 1);
	first = x86_labels(as, gates->list.count);
	for (size_t i = 0; i < gates->list.count; i++) {
		x86_begin_entry(as, gates->list.items[i].start);
		x86_jump(as, first + i);
	}
	for (size_t i = 0; i < gates->list.count; i++) {
		x86_bind(as, first + i);
		write_gate(&writer, &gates->list.items[i]);
	}
	write_bits(&writer);
	return x86_finish(as, job->room);
}

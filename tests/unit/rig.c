// SPDX-License-Identifier: GPL-2.0-only
#include <cpuid.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "rig.h"
#include "unit.h"

#define ARENA_ADDRESS 0x40000000
#define POISON 0xa5
/* Of XSAVE: x87, SSE, AVX and the three of AVX-512. */
#define COMPONENTS 0xe7
#define MXCSR_AT 24
#define X87_AT 32
#define XMM_END 416
#define HEADER_AT 512
#define HEADER_END 576
#define DIRECTION_FLAG 0x400

struct rig rig;

static const int context_slots[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
				     REG_RSI, REG_RDI, REG_R8,	REG_R9,	 REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15 };
static struct state *running;
static bool is_split, is_recording;
static sigjmp_buf faulted;
static uint64_t components;
static uint8_t noise[16 * PAGE], poison[PAGE];

/* clang-format off */
__asm__(".lcomm own_stack, 8\n"
	".lcomm their_stack, 8\n"
	".pushsection .text\n"
	"rig_enter:\n"
	"	.irp r, rbx, rbp, r12, r13, r14, r15, rsi, rdi\n"
	"	push %\\r\n"
	"	.endr\n"
	"	mov %rsp, own_stack(%rip)\n"
	"	mov $0xe7, %eax\n"
	"	xor %edx, %edx\n"
	"	xrstor64 (%rsi)\n"
	"	mov %ss, %eax\n"
	"	push %rax\n"
	"	push 32(%rdi)\n"
	"	push 128(%rdi)\n"
	"	mov %cs, %eax\n"
	"	push %rax\n"
	"	push 136(%rdi)\n"
	"	mov %rdi, %r15\n"
	"	.set slot, 0\n"
	"	.irp r, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
	"	mov slot(%r15), %\\r\n"
	"	.set slot, slot + 8\n"
	"	.endr\n"
	"	iretq\n"
	"rig_leave:\n"
	"	mov %rsp, their_stack(%rip)\n"
	"	mov own_stack(%rip), %rsp\n"
	"	xchg %r15, (%rsp)\n"
	"	.set slot, 0\n"
	"	.irp r, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14\n"
	"	mov %\\r, slot(%r15)\n"
	"	.set slot, slot + 8\n"
	"	.endr\n"
	"	pop 120(%r15)\n"
	"	pushf\n"
	"	pop 128(%r15)\n"
	"	push their_stack(%rip)\n"
	"	pop 32(%r15)\n"
	"	pop %rsi\n"
	"	mov $0xe7, %eax\n"
	"	xor %edx, %edx\n"
	"	xsave64 (%rsi)\n"
	"	fninit\n"
	"	push $0x1f80\n"
	"	ldmxcsr (%rsp)\n"
	"	.irp r, rax, r15, r14, r13, r12, rbp, rbx\n"
	"	pop %\\r\n"
	"	.endr\n"
	"	cld\n"
	"	ret\n"
	".popsection\n");

/* context.c refers to these parts of the agent, but not on its ways back. */
__asm__(".irp name, thunks, thunk_has_saved, end_of_thunk_code, before_handler\n"
	".weak \\name\n"
	".set \\name, rig_leave\n"
	".endr\n");
/* clang-format on */

uint64_t rig_random(void)
{
	static unsigned short seed[3] = { 1, 2, 3 };
	uint64_t high = jrand48(seed);

	return high << 32 | (uint32_t)jrand48(seed);
}

/* Small values make divisions fit, comparisons come out equal and counts be 0. */
static uint64_t random_value(void)
{
	return rig_below(2) ? rig_random() : rig_below(3);
}

static void fill(void *bytes, size_t size)
{
	memcpy(bytes, noise + rig_below((sizeof(noise) - size) / 8) * 8, size);
}

void rig_randomise(struct state *state)
{
	/* All exceptions are masked, and any way of rounding is taken. */
	uint16_t x87[] = { 0x37f | rig_below(4) << 10, 0, rig_below(2) ? 0x7f : rig_below(256) };
	uint32_t mxcsr = 0x1f80 | rig_below(4) << 13;

	for (int i = 0; i < NR_REGISTERS; i++)
		state->registers[i] = random_value();
	state->registers[RSP] = (uintptr_t)rig.arena->stack + 2 * X86_RED_ZONE + 64;
	state->flags = rig_random() & (X86_STATUS_FLAGS | DIRECTION_FLAG);
	state->at = rig.text.start;
	fill(state->stack, sizeof(state->stack));
	fill(state->data, sizeof(state->data));
	fill(state->vectors, sizeof(state->vectors));
	memset(state->vectors, 0, X87_AT);
	memset(state->vectors + XMM_END, 0, HEADER_END - XMM_END);
	memcpy(state->vectors, x87, sizeof(x87));
	memcpy(state->vectors + MXCSR_AT, &mxcsr, sizeof(mxcsr));
	memcpy(state->vectors + HEADER_AT, &components, sizeof(components));
}

static void protect_home(int protection)
{
	if (mprotect(rig.arena->data + PAGE, PAGE, protection))
		abort();
}

#define for_each_run(at) for (size_t at = 0; (at) < PAGE; (at) += rig.arena->map.room[at])

static void split(void)
{
	struct arena *arena = rig.arena;

	memset(arena->shadows, POISON, sizeof(arena->shadows));
	for_each_run(at) memcpy(arena->shadows[arena->map.group[at]] + at, arena->data + PAGE + at,
				arena->map.room[at]);
	protect_home(PROT_NONE);
	is_split = true;
}

static void gather(uint8_t *page)
{
	struct arena *arena = rig.arena;

	for_each_run(at)
		memcpy(page + at, arena->shadows[arena->map.group[at]] + at, arena->map.room[at]);
}

static void merge(void)
{
	struct arena *arena = rig.arena;

	protect_home(PROT_READ | PROT_WRITE);
	gather(arena->data + PAGE);
	is_split = false;
	for_each_run(at)
		memset(arena->shadows[arena->map.group[at]] + at, POISON, arena->map.room[at]);
	for (int i = 0; i < RIG_NR_GROUPS; i++)
		if (memcmp(arena->shadows[i], poison, PAGE) != 0)
			ck_abort_msg("shadow %d was written outside of its group", i);
}

static void take_memory(struct state *state)
{
	const uint8_t *data = rig.arena->data;

	memcpy(state->stack, rig.arena->stack, sizeof(state->stack));
	for (size_t at = 0; at < sizeof(state->data); at += PAGE)
		if (at == PAGE && is_split)
			gather(state->data + at);
		else
			memcpy(state->data + at, data + at, PAGE);
}

static void take_registers(struct state *state, const ucontext_t *context)
{
	for (int i = 0; i < NR_REGISTERS; i++)
		state->registers[i] = context->uc_mcontext.gregs[context_slots[i]];
	state->flags = context->uc_mcontext.gregs[REG_EFL] & ~TRAP_FLAG;
	state->at = interrupted_at(context);
}

static void install(enum mw_code_version version)
{
	const uint8_t *code = rig.translation.versions[version];

	/* Writing to code that has run is slow. */
	if (code && memcmp(rig.arena->code, code, rig.translation.size) != 0)
		memcpy(rig.arena->code, code, rig.translation.size);
}

static void on_signal(int number, siginfo_t *information, void *argument)
{
	ucontext_t *context = argument;
	bool is_inside = interrupted_at(context) - ARENA_ADDRESS < sizeof(struct arena);

	if (number == SIGTRAP && !is_inside) {
		context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
	} else if (number == SIGTRAP) {
		take_registers(running, context);
		take_memory(running);
		rig.on_step(running);
	} else if (!is_inside) {
		abort();
	} else if (is_split && (uintptr_t)information->si_addr - rig.home < PAGE) {
		merge();
		install(MW_CODE_OFF);
		rig.nr_rollbacks++;
	} else {
		take_registers(running, context);
		running->signal = number;
		siglongjmp(faulted, 1);
	}
}

void rig_run(struct state *state, enum mw_code_version version)
{
	running = state;
	state->signal = 0;
	rig.nr_rollbacks = 0;
	memcpy(rig.arena->stack, state->stack, sizeof(state->stack));
	memcpy(rig.arena->data, state->data, sizeof(state->data));
	install(version);
	if (version == MW_CODE_ON && !is_recording)
		split();
	if (!sigsetjmp(faulted, false))
		rig_enter(state, state->vectors);
	if (is_split)
		merge();
	take_memory(state);
}

bool rig_send_back(struct state *state)
{
	uint64_t offset = state->at - rig.translation.start;
	const struct mw_way_back *found = NULL;
	ucontext_t context;

	if (offset >= rig.translation.size)
		return true;
	mw_vec_for_each(way, &rig.translation.ways_back) {
		if (way->offset > offset)
			break;
		found = way;
	}
	if (!found || !found->original)
		return false;
	for (int i = 0; i < NR_REGISTERS; i++)
		context.uc_mcontext.gregs[context_slots[i]] = (greg_t)state->registers[i];
	context.uc_mcontext.gregs[REG_EFL] = (greg_t)state->flags;
	memcpy(rig.arena->stack, state->stack, sizeof(state->stack));
	send_back(&context, found->undo, found->original);
	take_registers(state, &context);
	return true;
}

static bool differ(const uint8_t *a, const uint8_t *b, size_t start, size_t end)
{
	return memcmp(a + start, b + start, end - start) != 0;
}

const char *rig_difference(const struct state *a, const struct state *b, uint64_t dead_flags)
{
	if (a->signal != b->signal)
		return "the signal";
	for (int i = 0; i < NR_REGISTERS; i++)
		if (a->registers[i] != b->registers[i])
			return ZydisRegisterGetString(ZYDIS_REGISTER_RAX + i);
	if ((a->flags ^ b->flags) & (X86_STATUS_FLAGS | DIRECTION_FLAG) & ~dead_flags)
		return "a flag";
	if (differ(a->stack, b->stack, X86_RED_ZONE + 64, sizeof(a->stack)))
		return "the red zone";
	if (differ(a->data, b->data, 0, sizeof(a->data)))
		return "memory";
	/* The x87 unit also notes the addresses of its last instruction and operand. */
	if (differ(a->vectors, b->vectors, 0, 5) ||
	    differ(a->vectors, b->vectors, MXCSR_AT, XMM_END) ||
	    differ(a->vectors, b->vectors, HEADER_END, sizeof(a->vectors)))
		return "a vector, mask or x87 register";
	return NULL;
}

void rig_load(const void *code, size_t size)
{
	static const uint8_t jump_through_next_word[] = { 0xff, 0x25, 0, 0, 0, 0 };
	uint8_t *end = mempcpy(rig.arena->text, code, size);

	end = mempcpy(end, jump_through_next_word, sizeof(jump_through_next_word));
	memcpy(end, &(uintptr_t){ (uintptr_t)rig_leave }, sizeof(uintptr_t));
	mw_vec_for_each(routines, &rig.layout.threads)
		mw_vec_free(&routines->list);
	mw_vec_free(&rig.layout.threads);
	mw_vec_free(&rig.layout.accesses);
}

/* Runs of one group that adjoin stay apart in the rooms, which only a spanning access could tell. */
void rig_group_from(size_t start, unsigned int group)
{
	struct mw_page_map *map = &rig.arena->map;
	size_t near_end = min(PAGE - start, UINT8_MAX);

	memset(map->group + start, (int)group, PAGE - start);
	memset(map->room + start, UINT8_MAX, PAGE - start);
	for (size_t i = 1; i <= near_end; i++)
		map->room[PAGE - i] = i;
	for (size_t i = 1; i <= min(start, UINT8_MAX) && map->room[start - i] > i; i++)
		map->room[start - i] = i;
}

uint64_t rig_translate(bool records, bool counts)
{
	struct arena *arena = rig.arena;
	struct mw_addresses entries = {};
	struct mw_translation_job job = { &rig.text,
					  (uintptr_t)arena->code,
					  sizeof(arena->code),
					  &entries,
					  &rig.layout,
					  records ? (uintptr_t)arena->sightings : 0,
					  counts ? (uintptr_t)arena->counters : 0,
					  counts ? (uintptr_t)&arena->ballast : 0 };

	*mw_vec_push(&entries.list) = rig.text.start;
	rig.layout.pages.items->map = arena->map;
	is_recording = records;
	mw_translation_uninit(&rig.translation);
	if (!mw_arch_translate(&job, &rig.translation))
		ck_abort_msg("no translation");
	mw_vec_free(&entries.list);
	return mw_arch_entry(job.start, 0);
}

uint64_t rig_take_passes(void)
{
	struct mw_pass_counter *counters = rig.arena->counters;
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(rig.arena->counters); i++) {
		sum += counters[i].count;
		counters[i].count = 0;
	}
	return sum;
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE };
	static uint8_t stack[64 * PAGE];
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER };

	ck_assert(!sigaltstack(&(stack_t){ stack, .ss_size = sizeof(stack) }, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		ck_assert(!sigaction(numbers[i], &action, NULL));
}

void rig_init(void)
{
	unsigned int low, high, unused, features = 0;
	struct arena *arena;

	if (!__get_cpuid(1, &low, &high, &features, &unused) || !(features & bit_OSXSAVE))
		unit_skip("this CPU has no XSAVE");
	__asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	components = low & COMPONENTS;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	arena = mmap((void *)ARENA_ADDRESS, sizeof(*arena), PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	ck_assert(arena != MAP_FAILED);
	rig = (struct rig){ arena, (uintptr_t)arena->data + PAGE,
			    .text = { ARENA_ADDRESS, PAGE, arena->text } };
	*mw_vec_push(&rig.layout.pages) =
		(struct mw_split_page){ rig.home, (uintptr_t)arena->shadows, (uintptr_t)&arena->map,
					RIG_NR_GROUPS };
	for (size_t at = 0; at < sizeof(noise); at += sizeof(uint64_t))
		memcpy(noise + at, &(uint64_t){ random_value() }, sizeof(uint64_t));
	memset(poison, POISON, sizeof(poison));
	catch_signals();
}

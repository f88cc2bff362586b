// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: victim heap|block|mmap|brk|bss|data sums|order SEED
 *
 * It prints the addresses of its hot instructions. Then it reads lines of a deed and a count, and answers each.
 */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "victim.h"

#define MAX_TEXTS 16

struct control control;
/* This one shares its page with the table that calls into libraries go through. */
struct arena in_data __attribute__((section(".data"), aligned(64)));
struct arena in_bss __attribute__((aligned(PAGE)));

extern const uintptr_t __start_hot_sites[], __stop_hot_sites[];

static struct text {
	const void *start;
	size_t size;
	void *copy;
} texts[MAX_TEXTS];

void fail(const char *file, int line, const char *condition)
{
	dprintf(STDOUT_FILENO, "%s:%d: expected %s\n", file, line, condition);
	_exit(1);
}

/* It goes through no table that may share the arena's page. */
static inline __attribute__((always_inline)) long call_directly(long number, long first,
								void *second, long third,
								long fourth)
{
	register long r10 __asm__("r10") = fourth;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
}

void nap(void)
{
	struct timespec time = { 0, 50000 };

	call_directly(SYS_nanosleep, (long)&time, NULL, 0, 0);
}

bool is_on(void)
{
	uint64_t entry = 0;

	expect(call_directly(SYS_pread64, control.pagemap, &entry, sizeof(entry),
			     (uintptr_t)control.arena / PAGE * sizeof(entry)) == sizeof(entry));
	/* Neither present nor swapped. */
	return !(entry >> 62);
}

uint64_t draw(struct tally *tally)
{
	tally->random = tally->random * 6364136223846793005 + 1442695040888963407;
	return tally->random >> 33;
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	expect(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

static int copy_text(struct dl_phdr_info *file, size_t, void *next)
{
	struct text **text = (struct text **)next;

	for (const Elf64_Phdr *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
	     part++) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		const void *start = (const void *)(file->dlpi_addr + part->p_vaddr);

		if (part->p_type != PT_LOAD || !(part->p_flags & PF_X))
			continue;
		expect(*text < texts + MAX_TEXTS);
		*(*text)++ = { start, part->p_filesz,
			       memcpy(malloc(part->p_filesz), start, part->p_filesz) };
	}
	return 0;
}

bool is_code_pristine(void)
{
	for (const struct text &text : texts)
		if (text.size && memcmp(text.start, text.copy, text.size) != 0)
			return false;
	return true;
}

static void *page_after(void *address)
{
	return (char *)address + PAGE - (uintptr_t)address % PAGE;
}

static void *place_arena(const char *storage)
{
	if (!strcmp(storage, "data"))
		return &in_data;
	if (!strcmp(storage, "bss"))
		return &in_bss;
	if (!strcmp(storage, "brk"))
		return page_after(sbrk(2 * PAGE));
	if (!strcmp(storage, "mmap"))
		return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!strcmp(storage, "block")) {
		control.block = malloc(BLOCK_SIZE);
		return page_after(control.block);
	}
	do
		control.block = malloc(sizeof(struct arena));
	while ((uintptr_t)control.block % PAGE > PAGE - sizeof(struct arena));
	return control.block;
}

/* So that there are more threads than CPUs on any machine. */
static void keep_two_cpus(void)
{
	cpu_set_t cpus;

	expect(!sched_getaffinity(0, sizeof(cpus), &cpus));
	for (int cpu = 0; CPU_COUNT(&cpus) > 2; cpu++)
		CPU_CLR(cpu, &cpus);
	expect(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void check(void)
{
	park();
	check_sums();
	resume();
}

static void expect_patched(void)
{
	await(is_on());
	expect(!is_code_pristine());
}

static void expect_pristine(void)
{
	expect(!is_on() && is_code_pristine());
}

static const struct {
	char name[16];
	void (*function)(void);
} deeds[] = {
	{ "check", check },
	{ "park", park },
	{ "resume", resume },
	{ "patched", expect_patched },
	{ "pristine", expect_pristine },
	{ "late", read_late },
	{ "kernel", use_in_kernel },
	{ "guest", host_guest },
	{ "cancel", cancel_guest },
	{ "reuse", free_and_reuse },
	{ "fork", fork_each_way },
	{ "spawn", spawn_each_way },
	{ "exec", exec_self },
	{ "signal", send_signals },
	{ "nest", send_nested_signals },
	{ "jump", jump_from_handler },
	{ "throw", throw_exceptions },
	{ "mprotect", protect_page },
	{ "munmap", unmap_page },
	{ "madvise", discard_page },
	{ "mremap", move_page },
	{ "realloc", grow_block },
	{ "brk", trim_heap },
	{ "dlopen", load_library },
	{ "setuid", set_user },
	{ "unshare", unshare_nothing },
	{ "realtime", ask_for_real_time },
	{ "scan", read_all_memory },
	{ "plug", load_plugin },
	{ "unplugged", check_plugins_place },
	{ "seccomp", filter_calls },
	{ "robust", abandon_mutex },
	{ "inherit", inherit_priority },
};

static void obey(char *line)
{
	const char *name = strsep(&line, " ");
	long count = line ? strtol(line, NULL, 10) : 0;

	for (const auto &deed : deeds)
		for (; count && !strcmp(deed.name, name); count--)
			deed.function();
	expect(!count);
	dprintf(STDOUT_FILENO, "done\n");
}

int main(int argc, char **argv)
{
	struct text *next_text = texts;
	char line[64];
	ssize_t size;

	/* As its own child, it is given one text twice. */
	if (argc == 3)
		return strcmp(argv[1], argv[2]) != 0;
	expect(argc == 4);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	keep_two_cpus();
	control.arguments = argv;
	control.checks_order = !strcmp(argv[2], "order");
	control.pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	control.is_parking = true;
	for (unsigned int i = 0; i <= GUEST; i++) {
		struct tally *tally = &control.tallies[i];

		tally->index = i;
		tally->divisor = 1;
		tally->mask = UINTPTR_MAX;
		tally->random = strtoull(argv[3], NULL, 0) * (GUEST + 1) + i;
		if (i != GUEST)
			tally->thread = start_thread(work, tally);
	}
	dl_iterate_phdr(copy_text, &next_text);
	control.arena = (struct arena *)place_arena(argv[1]);
	memset(control.arena, 0, sizeof(struct arena));
	park();
	resume();
	for (const uintptr_t *site = __start_hot_sites; site < __stop_hot_sites; site++)
		dprintf(STDOUT_FILENO, "%#lx ", *site);
	dprintf(STDOUT_FILENO, "\n");
	while ((size = read(STDIN_FILENO, line, sizeof(line) - 1)) > 0) {
		line[size] = '\0';
		obey(line);
	}
	_exit(0);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Intel's memory controllers, for a guest with two CPUs. For tests only.
 *
 * It has the real drivers' sysfs files, refusals and counters, any of which takes any event. They
 * count at scripted rates, and add the traffic that emulated_accesses.ko tells them of.
 */
#include <linux/module.h>

#include "emulation.h"

#define NR_SOCKETS 2
#define NR_CHANNELS 4
#define LINES_PER_ACTIVATE 8
#define LINES_PER_PRECHARGE 16

/* Reads and writes are of whole lines, and precharges are those for a conflict. */
enum command {
	READS,
	WRITES,
	ACTIVATES,
	PRECHARGES,
	NR_COMMANDS
};

/* An event, which counts @thirds for each three of its @command. */
struct code {
	u64 config;
	enum command command;
	unsigned int thirds;
};

static const struct code skylake_codes[] = {
	{ 0x0304, READS, 3 },
	{ 0x0c04, WRITES, 3 },
	{ 0x0b01, ACTIVATES, 3 },
	{ 0x0102, PRECHARGES, 3 },
	{},
};

static const struct code sapphire_codes[] = {
	{ 0xcf05, READS, 3 },
	{ 0xf005, WRITES, 3 },
	{ 0xff02, ACTIVATES, 3 },
	{ 0x7703, PRECHARGES, 3 },
	{},
};

/* The two sub-channels are unequally loaded, so that doubling one of them is wrong too. */
static const struct code granite_codes[] = {
	{ 0xcf05, READS, 1 },
	{ 0xcf06, READS, 2 },
	{ 0xf005, WRITES, 1 },
	{ 0xf006, WRITES, 2 },
	{ 0xf702, ACTIVATES, 3 },
	{ 0xf703, PRECHARGES, 3 },
	{},
};

/* Its memory moves 32 bytes for a CAS command (0x22, 0x23). Data events always count 32 bytes. */
static const struct code meteor_codes[] = {
	{ 0x22, READS, 6 },
	{ 0x3a, READS, 6 },
	{ 0x23, WRITES, 6 },
	{ 0x3b, WRITES, 6 },
	{ 0x26, ACTIVATES, 3 },
	{ 0x27, PRECHARGES, 3 },
	{},
};

#define FILE(name, text) (&(&(struct text_file)TEXT_FILE(0, NULL, name, text))->attribute.attr)
#define FILES(...) ((struct attribute *[]){ __VA_ARGS__, NULL })
#define ALIAS(name, terms) \
	FILE(name, terms), FILE(name ".scale", "6.103515625e-5"), FILE(name ".unit", "MiB")

static struct attribute *server_formats[] = {
	FILE("event", "config:0-7"), FILE("umask", "config:8-15"),   FILE("edge", "config:18"),
	FILE("inv", "config:23"),    FILE("thresh", "config:24-31"), NULL,
};

/* A generation under one version of its driver. Without @aliases it has no folder "events". */
static const struct box_model {
	const char *name;
	const struct code *codes;
	unsigned int nr_counters;
	struct attribute **formats;
	struct attribute **aliases;
} models[] = {
	{ "skylake", skylake_codes, 4, server_formats,
	  FILES(ALIAS("cas_count_read", "event=0x04,umask=0x03"),
		ALIAS("cas_count_write", "event=0x04,umask=0x0c")) },
	/* As in Linux 6.1. */
	{ "sapphire", sapphire_codes, 4, server_formats },
	/* Its first driver gave it Sapphire Rapids' aliases, which here count one sub-channel. */
	{ "early_granite", granite_codes, 4, server_formats,
	  FILES(ALIAS("cas_count_read", "event=0x05,umask=0xcf"),
		ALIAS("cas_count_write", "event=0x05,umask=0xf0")) },
	{ "granite", granite_codes, 4, server_formats,
	  FILES(ALIAS("cas_count_read_sch0", "event=0x05,umask=0xcf"),
		ALIAS("cas_count_read_sch1", "event=0x06,umask=0xcf"),
		ALIAS("cas_count_write_sch0", "event=0x05,umask=0xf0"),
		ALIAS("cas_count_write_sch1", "event=0x06,umask=0xf0")) },
	{ "meteor", meteor_codes, 5,
	  FILES(FILE("event", "config:0-7"), FILE("chmask", "config:8-11"),
		FILE("edge", "config:18")) },
};

static const struct box_model *model;

static char *model_name = "skylake";
module_param_named(model, model_name, charp, 0444);
MODULE_PARM_DESC(model, "skylake, sapphire, early_granite, granite or meteor");

static struct channel {
	struct pmu pmu;
	char name[16];
	unsigned int nr_taken[NR_SOCKETS];
} channels[NR_CHANNELS];

static unsigned int rates[NR_SOCKETS * NR_CHANNELS * NR_COMMANDS];
module_param_array(rates, uint, NULL, 0644);
MODULE_PARM_DESC(rates, "Commands a microsecond, by socket, then channel, then command");

static u64 traffic[NR_SOCKETS][NR_COMMANDS];

static unsigned int counted_percent[NR_COMMANDS] = { 100, 100, 100, 100 };
module_param_array(counted_percent, uint, NULL, 0644);
MODULE_PARM_DESC(counted_percent, "How much of that traffic is counted, by command");

static bool jump;
module_param(jump, bool, 0644);
MODULE_PARM_DESC(jump, "Add half a counter's range to the next count of reads");

static atomic_t live_events;
module_param_named(live_events, live_events.counter, int, 0444);
MODULE_PARM_DESC(live_events, "Events created and not yet destroyed");

static struct channel *channel_of(const struct perf_event *event)
{
	return container_of(event->pmu, struct channel, pmu);
}

static const struct code *code_of(const struct perf_event *event)
{
	for (const struct code *code = model->codes; code->config; code++) {
		if (event->attr.config == code->config)
			return code;
	}
	return NULL;
}

static void event_destroy(struct perf_event *event)
{
	atomic_dec(&live_events);
}

/* The core refuses the exclude bits, because of PERF_PMU_CAP_NO_EXCLUDE. */
static int event_init(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (is_sampling_event(event) || event->cpu < 0 || event->cpu >= NR_SOCKETS)
		return -EINVAL;
	if (leader != event && leader->nr_siblings + 1 >= model->nr_counters)
		return -EINVAL;
	/* Hardware would take any code, and count something else. */
	if (!code_of(event))
		return -EINVAL;

	atomic_inc(&live_events);
	event->destroy = event_destroy;
	return 0;
}

void emulated_imc_count(bool written, unsigned long lines)
{
	const unsigned long counts[] = { written ? 0 : lines, written ? lines : 0,
					 lines / LINES_PER_ACTIVATE, lines / LINES_PER_PRECHARGE };

	for (int i = 0; i < NR_COMMANDS; i++)
		traffic[smp_processor_id()][i] +=
			counts[i] * counted_percent[i] / 100 / NR_CHANNELS;
}
EXPORT_SYMBOL_GPL(emulated_imc_count);

/* Since the last call. An event that does not sample has no other use for last_period. */
static u64 take_traffic(struct perf_event *event)
{
	u64 before = event->hw.last_period;

	event->hw.last_period = traffic[event->cpu][code_of(event)->command];
	return event->hw.last_period - before;
}

static void event_read(struct perf_event *event)
{
	int box = event->cpu * NR_CHANNELS + (channel_of(event) - channels);
	const struct code *code = code_of(event);
	unsigned int rate = READ_ONCE(rates[box * NR_COMMANDS + code->command]);

	count_at_rate(event, rate * code->thirds / 3);
	local64_add(take_traffic(event) * code->thirds / 3, &event->count);
	if (code->command == READS && xchg(&jump, false))
		local64_set(&event->count, local64_read(&event->count) + BIT_ULL(47));
}

static int event_add(struct perf_event *event, int flags)
{
	unsigned int *nr_taken = &channel_of(event)->nr_taken[event->cpu];

	if (*nr_taken == model->nr_counters)
		return -EBUSY;
	++*nr_taken;
	take_traffic(event);
	return 0;
}

static void event_del(struct perf_event *event, int flags)
{
	event_read(event);
	channel_of(event)->nr_taken[event->cpu]--;
}

/* Only throttling stops an event that keeps its counter, and these do not sample. */
static void event_start_or_stop(struct perf_event *event, int flags)
{
}

static char cpumask[8] = "0-1";
module_param_string(cpumask, cpumask, sizeof(cpumask), 0444);
MODULE_PARM_DESC(cpumask, "The first CPU of each socket");

static struct attribute_group top = { .attrs = FILES(FILE("cpumask", cpumask)) };
static struct attribute_group formats = { .name = "format" };
static struct attribute_group aliases = { .name = "events" };
static const struct attribute_group *directories[] = { &top, &formats, NULL, NULL };

static const struct pmu box = {
	.module = THIS_MODULE,
	.attr_groups = directories,
	.capabilities = PERF_PMU_CAP_NO_EXCLUDE,
	.task_ctx_nr = perf_invalid_context,
	.event_init = event_init,
	.add = event_add,
	.del = event_del,
	.start = event_start_or_stop,
	.stop = event_start_or_stop,
	.read = event_read,
};

static void unregister_channels(int count)
{
	while (count--)
		perf_pmu_unregister(&channels[count].pmu);
}

static int __init emulated_imc_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(models); i++) {
		if (!strcmp(model_name, models[i].name))
			model = &models[i];
	}
	if (!model)
		return -EINVAL;
	formats.attrs = model->formats;
	aliases.attrs = model->aliases;
	if (model->aliases)
		directories[2] = &aliases;

	for (int i = 0; i < NR_CHANNELS; i++) {
		struct channel *channel = &channels[i];
		int err;

		channel->pmu = box;
		snprintf(channel->name, sizeof(channel->name), "uncore_imc_%d", i);
		err = perf_pmu_register(&channel->pmu, channel->name, -1);
		if (err) {
			unregister_channels(i);
			return err;
		}
	}
	return 0;
}

static void __exit emulated_imc_exit(void)
{
	unregister_channels(NR_CHANNELS);
}

module_init(emulated_imc_init);
module_exit(emulated_imc_exit);
MODULE_DESCRIPTION("Emulated memory controllers for memwatch's tests");
MODULE_LICENSE("GPL");

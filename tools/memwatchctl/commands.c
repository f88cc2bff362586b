// SPDX-License-Identifier: GPL-2.0-only
/* The table of commands, which drives both the parsing and the help. Each one's code is in commands/. */
#include "memwatchctl/commands.h"

#define ABOUT_JUDGING                                                                  \
	(ABOUT_REPORT | ABOUT_FINDINGS | ABOUT_LINES | ABOUT_MACHINE | ABOUT_LATENCY | \
	 ABOUT_RECORDING | ABOUT_HTML)
#define ABOUT_WATCHING (ABOUT_JUDGING | ABOUT_SESSION | ABOUT_ENGINE)

/* clang-format off */
const struct command commands[] = {
	{ "attach", command_attach, TAKES_TARGET,
	  ABOUT_WATCHING | ABOUT_CGROUP | ABOUT_KEEPING | ABOUT_PROBES,
	  "watch running processes until they end, or Ctrl-C",
	  "Watches running processes and their descendants, and reports when they end, on\n"
	  "Ctrl-C, or after --duration. A name stands for all that have it now. They are\n"
	  "never stopped, and run on.",
	  { "attach 1234 5678 --duration 10", "attach postgres -o report.html",
	    "attach --cgroup /system.slice/nginx.service --keep" } },

	{ "run", command_run, TAKES_COMMAND, ABOUT_WATCHING | ABOUT_REPAIR,
	  "start a command and watch it",
	  "Starts a command, watches it and its descendants, and reports when it ends.\n"
	  "The report goes to standard error, and the exit status is the command's own,\n"
	  "unless memwatch or --fail-on fails.",
	  { "run -- ./server --threads 8", "run --record run.db --fail-on false_sharing -- ./bench",
	    "run --fix run.db --verify -- ./bench" } },

	{ "report", command_report, TAKES_FILE, ABOUT_JUDGING | ABOUT_REJUDGING,
	  "read a recording, a perf.data or perf stat -x output",
	  "Reports on a file: a recording, a JSON report, a perf.data from 'perf c2c\n"
	  "record' or 'perf mem record', or the output of 'perf stat -x' for the memory\n"
	  "controllers. The FILE - is standard input. A trace of Arm SPE must first be\n"
	  "converted, with the 'perf inject' command that the report gives for it.",
	  { "report perf.data", "report run.db -o run.html",
	    "report run.db --rejudge" } },

	{ "profile", command_profile, TAKES_FILE, ABOUT_REPORT | ABOUT_PROFILE,
	  "break a recording down by function, object and thread",
	  "Shows where the samples of a recording or a perf.data fell, in one table for\n"
	  "each view that --by names.",
	  { "profile run.db", "profile perf.data --by level,caller --function 'hash_*'" } },

	{ "diff", command_diff, TAKES_TWO_FILES,
	  ABOUT_REPORT | ABOUT_FINDINGS | ABOUT_MACHINE | ABOUT_LATENCY,
	  "say what was fixed, what is new and what changed",
	  "Compares the findings in two files, of any form that report reads. --fail-on\n"
	  "counts only the findings that are new or worse.",
	  { "diff before.db after.db", "diff baseline.json run.db --fail-on false_sharing" } },

	{ "doctor", command_doctor, TAKES_NOTHING, ABOUT_REPORT | ABOUT_MACHINE | ABOUT_TESTING,
	  "show what this machine can measure",
	  "Tries each sampler and counter, and says what it gives, or why it is missing\n"
	  "and what would change that. Exits with 1 if memwatch cannot sample here.",
	  { "doctor", "doctor --self-test" } },

	{ "calibrate", command_calibrate, TAKES_NOTHING, ABOUT_REPORT | ABOUT_MACHINE | ABOUT_HTML,
	  "measure this machine's memory, and save its profile",
	  "Measures latency, bandwidth and the cost of sharing a cache line, in 30 s at\n"
	  "most, and saves them as the machine profile. Run it on an idle machine.",
	  { "calibrate", "calibrate --machine db1.json -o db1.html" } },

	{ "model", command_model, TAKES_FILE, ABOUT_REPORT | ABOUT_MACHINE,
	  "predict the time of an access pattern, and measure it",
	  "Predicts how long the reads and writes that FILE describes take, runs them on\n"
	  "pinned threads, and prints both times.",
	  { "model /usr/share/memwatch/examples/daxpy.model" } },

	{ "dram-map", command_dram_map, TAKES_NOTHING, ABOUT_REPORT | ABOUT_MACHINE | ABOUT_SOLVING,
	  "find which address bits choose channel, rank and bank",
	  "Probes the memory controllers, as root, for the address bits that choose the\n"
	  "channel, rank and bank, and saves the map beside the machine profile. With\n"
	  "--solve, the map is saved only if --machine is given.",
	  { "dram-map", "dram-map --solve pairs.csv" } },

	{ "fix", command_fix, TAKES_PID,
	  ABOUT_REPORT | ABOUT_DURATION | ABOUT_ENGINE | ABOUT_PROBES | ABOUT_MACHINE | ABOUT_MOVING,
	  "repair a running process",
	  "Watches a process for up to 5 s, or for --duration, and then parts its falsely\n"
	  "shared bytes, gives the memory that it waits for huge pages, or moves that to\n"
	  "the right NUMA node. It measures the effect, and keeps a repair of sharing only\n"
	  "if that helps. The other repairs take a restart, with the command run.",
	  { "fix 1234 --sharing", "fix 1234 --undo", "fix 1234 --huge-pages --dry-run" } },

	{ "stats", command_stats, TAKES_OPTIONAL_PID, ABOUT_REPORT,
	  "show what memwatchd has found, in all or in one process",
	  "Shows memwatchd's state, targets and open findings. With a PID, shows that\n"
	  "process's findings, with source lines and advice.",
	  { "stats", "stats 1234 --format json" } },

	{ "top", command_top, TAKES_NOTHING, 0,
	  "show memwatchd's processes, findings and channels, live",
	  "Shows memwatchd's processes, findings and DRAM channels live. The key q quits.",
	  { "top" } },

	{ "history", command_history, TAKES_NOTHING, ABOUT_REPORT | ABOUT_PERIOD,
	  "show what memwatchd found and counted earlier",
	  "Shows the findings and the memory traffic that memwatchd saw in a past period.",
	  { "history --since 2h", "history --since 7d --until 1d --format json" } },

	{ "watch", command_watch, TAKES_NOTHING, ABOUT_FORMAT | ABOUT_DURATION,
	  "print memwatchd's findings as they come, as JSON lines",
	  "Prints memwatchd's open findings, and then each change, by default as one line\n"
	  "of JSON each. This takes root, or CAP_NET_ADMIN.",
	  { "watch", "watch --format text --duration 60" }, FORMAT_JSON },

	{ "detach", command_detach, TAKES_TARGET, ABOUT_CGROUP,
	  "end an attach --keep",
	  "Has memwatchd stop watching a process or a cgroup that it was attached to.",
	  { "detach 1234", "detach --cgroup /system.slice/nginx.service" } },

	{ "pause", command_pause, TAKES_NOTHING, 0,
	  "have memwatchd leave the counters to perf or LIKWID",
	  "Has memwatchd release every counter and breakpoint until resume, so that perf\n"
	  "or LIKWID can use them. This takes root, and outlasts a restart of memwatchd.",
	  { "pause" } },

	{ "resume", command_resume, TAKES_NOTHING, 0,
	  "have memwatchd take the counters back",
	  "Ends a pause, so that memwatchd watches again. This takes root.",
	  { "resume" } },
	{},
};
/* clang-format on */

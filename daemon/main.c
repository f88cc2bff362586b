// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/version.h"
#include "daemon/requests.h"
#include "daemon/watch/namer.h"
#include "machine/counters/perf.h"
#include "service/protocol.h"

#define EXIT_USAGE 2
/* What parse_arguments() returns in place of an exit status if the program should go on. */
#define CARRY_ON (-1)

/*
 * Blocks from this size on get a mapping of their own, whose unused pages take no memory. Unless it is
 * set, glibc raises it after the first large free, and an engine's tables would then all be resident.
 */
#define MMAP_THRESHOLD (64 << 10)

#define DEFAULT_CONFIG "/etc/memwatch/memwatchd.conf"

static const char help[] =
	"memwatchd finds memory problems in the processes of this machine.\n\n"
	"Usage: memwatchd [OPTION...]\n\n"
	"  --config FILE        the settings (" DEFAULT_CONFIG ")\n"
	"  --run-dir DIR        for the socket, stats and metrics (" MW_DEFAULT_RUN_DIR ")\n"
	"  --state-dir DIR      for what outlasts a restart (" MW_DEFAULT_STATE_DIR ")\n"
	"  --listen HOST:PORT   serve metrics over HTTP\n"
	"  --no-scan            watch only what is attached to\n"
	"  --check              print the settings that the file gives, and exit\n"
	"  --version\n"
	"  -h, --help\n\n"
	"It stays in the foreground, logs to standard error, and reloads on SIGHUP.";

static int usage_error(const char *problem, const char *word)
{
	mw_log("%s '%s'; see memwatchd --help", problem, word);
	return EXIT_USAGE;
}

static int parse_arguments(struct arguments *arguments, bool *check, int argc, char **argv)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "run-dir", required_argument, NULL, 'r' },
		{ "state-dir", required_argument, NULL, 's' },
		{ "listen", required_argument, NULL, 'l' },
		{ "no-scan", no_argument, NULL, 'n' },
		{ "check", no_argument, NULL, 'k' },
		{ "version", no_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct mw_error error;
	int id;

	*arguments = (struct arguments){ DEFAULT_CONFIG, false, mw_run_dir(), mw_state_dir() };
	while ((id = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		switch (id) {
		case 'c':
			arguments->config_path = optarg;
			arguments->config_required = true;
			break;
		case 'r':
			arguments->run_dir = optarg;
			break;
		case 's':
			arguments->state_dir = optarg;
			break;
		case 'l':
			if (http_check_address(optarg, &error))
				return usage_error("--listen takes HOST:PORT, not", optarg);
			arguments->listen = optarg;
			break;
		case 'n':
			arguments->no_scan = true;
			break;
		case 'k':
			*check = true;
			break;
		case 'v':
		case 'h':
			puts(id == 'h' ? help : "memwatchd " MW_VERSION);
			return EXIT_SUCCESS;
		default:
			return usage_error(id == ':' ? "a value must follow" : "unknown option",
					   argv[optind - 1]);
		}
	}
	return optind < argc ? usage_error("unexpected argument", argv[optind]) : CARRY_ON;
}

static int check_config(const struct arguments *arguments)
{
	struct mw_error error;
	struct config config;

	if (config_read(&config, arguments->config_path, arguments->config_required, &error)) {
		mw_log("%s", error.text);
		return EXIT_FAILURE;
	}
	config_print(stdout, &config);
	config_uninit(&config);
	return EXIT_SUCCESS;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct service *service = context;

	if (info->ssi_signo == SIGCHLD) {
		namers_reap();
	} else if (info->ssi_signo == SIGHUP && !service->stopping) {
		sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, mw_now() / NSEC_PER_USEC);
		service_reload(service);
		sd_notify(0, "READY=1");
	} else {
		service->stopping = true;
	}
	return 0;
}

static int handle_signals(struct service *service)
{
	static const int handled[] = { SIGCHLD, SIGHUP, SIGINT, SIGTERM };
	int err = 0;
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	/* Our parent may have left SIGCHLD ignored, and the namers' exit statuses would then be lost. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	for (size_t i = 0; err >= 0 && i < ARRAY_SIZE(handled); i++) {
		sigaddset(&set, handled[i]);
		sigprocmask(SIG_BLOCK, &set, NULL);
		err = sd_event_add_signal(loop_get(), NULL, handled[i], on_signal, service);
	}
	return min(err, 0);
}

static int serve(struct service *service)
{
	struct mw_error error;
	int err;

	umask(022);
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
	/* Huge pages would make those tables resident too. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	mw_perf_raise_file_limit();
	err = handle_signals(service);
	if (!err && service_start(service, &error)) {
		mw_log("%s", error.text);
		return EXIT_FAILURE;
	}
	if (!err) {
		mw_log("version " MW_VERSION " is ready in %s", service->run_dir.path);
		sd_event_set_watchdog(loop_get(), true);
		sd_notify(0, "READY=1");
		/* After sd_event_loop(), the loop could not run again to send the last reports. */
		while (err >= 0 && !service->stopping)
			err = sd_event_run(loop_get(), UINT64_MAX);
		sd_notify(0, "STOPPING=1");
		err = min(err, 0) ?: service_wind_down(service);
	}
	if (err)
		mw_log("the event loop failed: %s", strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct service service = { .control = { requests_take, &service } };
	bool check = false;
	int status = parse_arguments(&service.arguments, &check, argc, argv);

	if (status != CARRY_ON)
		return status;
	if (check)
		return check_config(&service.arguments);
	status = serve(&service);
	service_stop(&service);
	loop_put();
	return status;
}

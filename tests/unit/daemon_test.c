// SPDX-License-Identifier: GPL-2.0-only
/* The parts of memwatchd, in states that a running service cannot quickly be brought into. */
#include <fcntl.h>
#include <grp.h>

#include "daemon/service.h"
#include "base/clock.h"
#include "explain/sharing/gain.h"
#include "process/procfs.h"
#include "unit.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): how it chooses the files to read is static. */
#include "daemon/watch/namer.c"

#define STRIDE_ADVICE "so that the stride of 1024 bytes"

static const struct user root, nobody = { 65534, 65534 }, stranger = { 65533, 65533 };
static struct service service;

static void begin(void)
{
	service =
		(struct service){ .config.history_size = 1, .ledgers.rules = { 0.02, 0.01, 1, 1 } };
	service.machine = (struct machine){ &service.config, &service.watches, &service.ledgers,
					    &service.state_dir };
	service.history = (struct history){ &service.config, &service.ledgers, &service.watches,
					    &service.machine.channels, &service.state_dir };
	service.state_dir.path = mw_must(mkdtemp(mw_strdup("/tmp/memwatch-test-XXXXXX")));
	service.state_dir.fd = open(service.state_dir.path, O_RDONLY | O_DIRECTORY);
	history_start(&service.history);
}

static void end(void)
{
	unlinkat(service.state_dir.fd, MW_CALIBRATION_NAME, 0);
	rmdir(service.state_dir.path);
}

/* It ends with the test, which Check runs in a process of its own. */
static pid_t start_as(struct user user, const char *program)
{
	int input[2], output[2];
	char echo;
	pid_t pid;

	ck_assert(!pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC));
	pid = fork();
	if (!pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		if (!setgroups(0, NULL) && !setgid(user.gid) && !setuid(user.uid))
			execlp(program, program, NULL);
		_exit(EXIT_FAILURE);
	}
	close(output[1]);
	ck_assert(write(input[1], "x", 1) == 1 && read(output[0], &echo, 1) == 1);
	return pid;
}

static struct mw_binary *names_from(const struct mw_process *process, const char *file)
{
	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image && mw_text_starts_with(mw_path_name(mapping->image->path), file))
			return mw_process_binary(process, mapping);
	ck_abort_msg("it does not map %s", file);
}

static void map(void *model, pid_t pid, const struct mw_map_event *event)
{
	mw_model_map(model, pid, event);
}

static struct mw_process *describe(struct mw_model *model, pid_t pid)
{
	mw_model_start_thread(model, pid, pid, 0, 0);
	ck_assert(!mw_procfs_mappings(pid, pid, map, model));
	return mw_model_process(model, pid);
}

START_TEST(a_namer_reads_no_file_that_only_another_user_maps)
{
	const struct namer namers[] = { { .user = nobody },
					{ .user = root },
					{ .user = nobody, .blind = true } };
	const struct namer *namer = &namers[_i];
	static struct mw_model model;
	struct mw_process *own = describe(&model, start_as(nobody, "cat"));
	struct mw_process *other = describe(&model, start_as(stranger, "tee"));

	/* As the service may have done already. */
	mw_process_hold_files(other, true);
	open_files(namer, &model.processes);
	ck_assert_int_eq(!!names_from(own, "cat"), !namer->blind);
	ck_assert_int_eq(!!names_from(other, "libc.so"), !namer->blind);
	ck_assert_int_eq(!!names_from(other, "tee"), !namer->user.uid);
	if (!namer->blind)
		ck_assert_uint_eq(mw_binary_reader(names_from(other, "libc.so"))->rights->uid,
				  namer->user.uid ?: stranger.uid);
}

START_TEST(a_process_that_has_ended_gives_no_names_to_another_user)
{
	const struct namer namer = { .pid = start_as(nobody, "cat"), .user = nobody };
	static struct mw_model model;
	struct mw_process *peer = describe(&model, start_as(_i ? nobody : stranger, "tee"));

	describe(&model, namer.pid);
	mw_process_hold_files(peer, true);
	kill(peer->pid, SIGKILL);
	waitpid(peer->pid, NULL, 0);
	open_files(&namer, &model.processes);
	ck_assert_int_eq(!!names_from(peer, "tee"), _i);
}

static void load_socket(pid_t with_stride, pid_t without)
{
	struct mw_finding *finding = &mw_vec_push(&service.ledgers.sockets.ledger.entries)->finding;

	*finding = (struct mw_finding){ .kind = MW_CHANNEL_IMBALANCE,
					.advice = STRIDE_ADVICE,
					.dram.metrics = mw_no_metrics() };
	*mw_vec_push(&finding->dram.loaders.list) = (struct mw_loader){ without };
	*mw_vec_push(&finding->dram.loaders.list) =
		(struct mw_loader){ with_stride, .stride = { 1024, "channel", 1, 4 } };
}

/* Takes over @json. */
static bool tells(struct json_object *json, const char *phrase)
{
	bool told = strstr(mw_json_line(json), phrase);

	json_object_put(json);
	return told;
}

START_TEST(a_stride_is_for_those_who_may_inspect_its_loader)
{
	const struct subject strider = { &service.ledgers, start_as(nobody, "cat") };
	const struct subject bystander = { &service.ledgers, start_as(stranger, "cat") };
	const struct status status = service_status(&service);
	const char *key = "loaded_by.0.stride.bytes\":1024";
	const pid_t sockets = 0;

	load_socket(strider.pid, bystander.pid);
	ck_assert(tells(stats_of_service(&status, &root), STRIDE_ADVICE));
	ck_assert(tells(stats_of_service(&status, &nobody), STRIDE_ADVICE));
	ck_assert(tells(stats_of_service(&status, &nobody), key));
	ck_assert(tells(stats_of_subject(&status, &strider), key));
	ck_assert(tells(overview_for(&status, nobody, &sockets), STRIDE_ADVICE));

	ck_assert(tells(stats_of_service(&status, NULL), "advice\":\"A stride of a large power"));
	ck_assert(!tells(stats_of_service(&status, NULL), "loaded_by"));
	ck_assert(!tells(stats_of_service(&status, &stranger), "stride of 1024"));
	ck_assert(!tells(overview_for(&status, stranger, &sockets), "stride of 1024"));
	ck_assert(tells(stats_of_subject(&status, &bystander), "loaded_by.0.pid"));
	ck_assert(!tells(stats_of_subject(&status, &bystander), "loaded_by.1"));
	ck_assert(!tells(stats_of_subject(&status, &bystander), "stride of 1024"));
}

static void ignore(struct ledgers *ledgers, enum memwatch_event_type event,
		   const struct subject *subject, const struct mw_entry *entry, const char *reason)
{
}

START_TEST(each_row_of_the_table_of_kinds_is_in_stats_metrics_top_and_history)
{
	const struct status status = service_status(&service);
	char *word = mw_format("kind\":\"%s\"", mw_kind_name(_i)), *metrics;
	char *series = mw_format("\nmemwatch_findings{kind=\"%s\"} 1\n", mw_kind_name(_i));
	struct subject *subject = &service.ledgers.sockets;
	struct mw_findings findings = {};

	service.ledgers.announce = ignore;
	ledgers_init(&service.ledgers);
	if (!mw_kind_is_of_socket(_i))
		subject = subject_get(&service.ledgers, getpid());
	*mw_vec_push(&findings.list) =
		(struct mw_finding){ .kind = _i, .line_size = MW_LINE_SIZE, .time_share = 0.5 };
	mw_ledger_observe(&subject->ledger, &(struct mw_observation){ &findings, mw_now(), true });
	mw_findings_uninit(&findings);

	ck_assert(tells(stats_of_service(&status, &root), word));
	ck_assert(!subject->pid || tells(stats_of_subject(&status, subject), word));
	ck_assert(tells(overview_for(&status, root, NULL), word));
	metrics = metrics_render(&status);
	ck_assert_ptr_nonnull(strstr(metrics, series));
	history_note(&service.history, subject, subject->ledger.entries.items, NULL);
	ck_assert_ptr_nonnull(strstr(service.history.unsaved.sightings.items->json, word));
	free(metrics);
	free(series);
	free(word);
}

/* Its findings take 10% of the time, and the rest is `other`; or the reverse if it is @troubled. */
static struct subject accounted(const char *cgroup, bool troubled, uint64_t cpu_ns)
{
	static struct mw_entry entry = { .finding.kind = MW_FALSE_SHARING };
	double share = troubled ? 0.9 : 0.1;

	return (struct subject){ .workload.cgroup = (char *)cgroup,
				 .ledger.entries = { &entry, 1 },
				 .account = { share, 0, 0, 0, 1 - share, share / 10, NAN },
				 .recent_cpu_ns = cpu_ns };
}

static char *metrics_of(struct subject *subjects, size_t count)
{
	const struct status status = service_status(&service);
	char *metrics;

	for (size_t i = 0; i < count; i++)
		mw_table_set(&service.ledgers.subjects, i + 1, &subjects[i]);
	metrics = metrics_render(&status);
	mw_table_free(&service.ledgers.subjects);
	return metrics;
}

START_TEST(a_workloads_account_is_weighted_by_cpu_time_and_tells_only_what_is_known)
{
	struct subject subjects[] = { accounted("/a", true, 3), accounted("/a", false, 1),
				      accounted("/idle", true, 0), accounted("/new", true, 1),
				      accounted("/private", false, 1) };
	char *metrics;

	subjects[3].account = MW_NO_ACCOUNT;
	subjects[4].ledger.entries.count = 0;
	metrics = metrics_of(subjects, ARRAY_SIZE(subjects));
	ck_assert(strstr(metrics, "time_ratio{share=\"findings\",cgroup=\"/a\"} 0.7000\n"));
	ck_assert(strstr(metrics, "time_ratio{share=\"other\",cgroup=\"/a\"} 0.3000\n"));
	ck_assert(strstr(metrics, "\nmemwatch_workload_kernel_ratio{cgroup=\"/a\"} 0.0700\n"));
	ck_assert(!strstr(metrics, "parallelism{"));
	ck_assert(!strstr(metrics, "\"other\",cgroup=\"/idle"));
	ck_assert(!strstr(metrics, "\"other\",cgroup=\"/new"));
	ck_assert(!strstr(metrics, "/private"));
	ck_assert(strstr(metrics, "time_ratio{share=\"findings\",cgroup=\"other\"} 0.1000\n"));
	free(metrics);
}

START_TEST(the_accounts_of_many_workloads_keep_to_100_series)
{
	static struct subject subjects[50];
	char names[ARRAY_SIZE(subjects)][8], *metrics;
	unsigned int nr_series = 0;

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		snprintf(names[i], sizeof(names[i]), "/%zu", i);
		subjects[i] = accounted(names[i], true, 1);
	}
	metrics = metrics_of(subjects, ARRAY_SIZE(subjects));
	for (const char *at = metrics; (at = strstr(at, "time_ratio{")); at++)
		nr_series++;
	ck_assert_uint_eq(nr_series, 100);
	ck_assert(strstr(metrics, "time_ratio{share=\"findings\",cgroup=\"other\"} 0.9000\n"));
	free(metrics);
}

START_TEST(the_account_of_an_unwatched_process_is_null_in_its_stats)
{
	const struct status status = service_status(&service);
	struct subject subject = { .pid = getpid() };

	ck_assert(tells(stats_of_subject(&status, &subject), "\"account.findings\":null"));
	ck_assert(tells(stats_of_subject(&status, &subject), "\"account.parallelism\":null"));
}

START_TEST(administrators_go_first_in_the_history_queue_and_in_order)
{
	const struct user users[] = { nobody, root, stranger, root, nobody };
	static const size_t order[] = { 1, 3, 0, 2, 4 };
	static struct client clients[ARRAY_SIZE(order)];
	struct mw_error error;

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		clients[i].user = users[i];
		ck_assert(!history_inquire(&service.history, &clients[i], 0, 1, NULL, &error));
	}
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		ck_assert_ptr_eq(service.history.inquiries.items[i]->client, &clients[order[i]]);
}

static void note(pid_t pid, const char *reason)
{
	history_note(&service.history, &(struct subject){ .pid = pid }, &(struct mw_entry){},
		     reason);
}

START_TEST(a_finding_waits_for_the_history_as_roots_unless_its_user_may_inspect_it)
{
	const struct mw_history_batch *unsaved = &service.history.unsaved;
	pid_t own = start_as(nobody, "cat");

	note(own, NULL);
	kill(own, SIGKILL);
	waitpid(own, NULL, 0);
	note(own, "exited");
	ck_assert_uint_eq(unsaved->sightings.items[0].uid, nobody.uid);
	ck_assert_uint_eq(unsaved->sightings.items[1].uid, root.uid);
}

START_TEST(a_full_history_queue_tells_of_its_loss_and_takes_the_farewell)
{
	const struct mw_history_batch *unsaved = &service.history.unsaved;

	for (int i = 0; i < 1024; i++)
		note(0, "cleared");
	ck_assert(!unsaved->dropped_at);
	note(0, "cleared");
	ck_assert(unsaved->dropped_at);
	note(0, "stopped");
	ck_assert_uint_eq(unsaved->sightings.count, 1025);
}

START_TEST(processes_beyond_the_limit_are_left_out)
{
	static struct subject other;

	for (uint64_t i = 1; i < MAX_SUBJECTS; i++)
		mw_table_set(&service.ledgers.subjects, INT32_MAX - i, &other);
	ck_assert_ptr_nonnull(subject_get(&service.ledgers, getpid()));
	ck_assert_ptr_null(subject_get(&service.ledgers, getppid()));
	ck_assert(service.ledgers.overflowed);
}

START_TEST(line_costs_are_not_measured_when_the_profile_has_them)
{
	static struct mw_calibration profile;
	struct mw_topology topology;
	struct json_object *json;
	struct mw_error error;

	ck_assert(!mw_topology_init(&topology, &error));
	snprintf(profile.model, sizeof(profile.model), "%s", topology.model);
	profile.nr_cpus = topology.nr_cpus;
	mw_topology_uninit(&topology);
	for (size_t use = 0; use < MW_NR_LINE_USES; use++)
		profile.line_costs[use] = (struct mw_line_cost){ 1, 50 };
	json = mw_calibration_to_json(&profile);
	directory_write(&service.state_dir, &(struct file){ .name = MW_CALIBRATION_NAME,
							    .text = mw_json_line(json),
							    .mode = 0600 });
	json_object_put(json);

	machine_init(&service.machine);
	ck_assert_ptr_nonnull(mw_line_costs_of(machine_calibration(&service.machine)));
	ck_assert_ptr_null(mw_line_costs_of(NULL));
}

START_TEST(what_users_may_know)
{
	end();
	unit_skip("these tests need root, to become other users");
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, begin, end);
	tcase_add_test(tests, a_full_history_queue_tells_of_its_loss_and_takes_the_farewell);
	tcase_add_test(tests, processes_beyond_the_limit_are_left_out);
	tcase_add_test(tests, line_costs_are_not_measured_when_the_profile_has_them);
	tcase_add_loop_test(tests,
			    each_row_of_the_table_of_kinds_is_in_stats_metrics_top_and_history, 0,
			    MW_NR_KINDS);
	if (geteuid()) {
		tcase_add_test(tests, what_users_may_know);
		return;
	}
	tcase_add_loop_test(tests, a_namer_reads_no_file_that_only_another_user_maps, 0, 3);
	tcase_add_loop_test(tests, a_process_that_has_ended_gives_no_names_to_another_user, 0, 2);
	tcase_add_test(tests, a_stride_is_for_those_who_may_inspect_its_loader);
	tcase_add_test(tests, administrators_go_first_in_the_history_queue_and_in_order);
	tcase_add_test(tests,
		       a_finding_waits_for_the_history_as_roots_unless_its_user_may_inspect_it);
	tcase_add_test(tests,
		       a_workloads_account_is_weighted_by_cpu_time_and_tells_only_what_is_known);
	tcase_add_test(tests, the_accounts_of_many_workloads_keep_to_100_series);
	tcase_add_test(tests, the_account_of_an_unwatched_process_is_null_in_its_stats);
}

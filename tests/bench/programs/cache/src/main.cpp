// SPDX-License-Identifier: GPL-2.0-only
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <numeric>
#include <thread>

#include "cache/cache.hpp"

namespace
{

struct alignas(128) Flag {
	std::atomic<bool> raised{ false };
} stop;

struct Ticket {
	std::atomic<long> uses{ 0 };
};

__attribute__((noinline)) void weigh(std::vector<long> &weights, int id, long amount)
{
	weights[id] += amount;
}

} // namespace

int main(int, char **argv)
{
	const double seconds = std::atof(std::getenv("RUN_S") ?: "2");
	const char mode = argv[1][0];
	auto meter = std::make_shared<cache::Meter<long>>();
	auto store = std::make_unique<cache::Cache>(2);
	std::vector<long> weights(2, 0);
	std::vector<std::thread> threads;
	std::vector<Ticket *> tickets;
	std::atomic<long> done{ 0 };

	// Two neighbours may still lie on either side of a line's end.
	tickets.reserve(16);
	while (tickets.size() < 2 ||
	       (tickets.size() < 16 &&
		std::uintptr_t(tickets.back()) / 64 != std::uintptr_t(tickets.end()[-2]) / 64))
		tickets.push_back(new Ticket);
	for (int id = 0; id < 2; id++)
		threads.emplace_back([&, id, mode, ticket = tickets.end()[-1 - id]] {
			long steps = 0;

			for (; !stop.raised; steps++) {
				if (mode == 'm')
					id ? meter->hit() : meter->miss();
				else if (mode == 'l')
					store->touch(id);
				else if (mode == 'e')
					store->evict(id);
				else if (mode == 't')
					ticket->uses.store(steps + 1);
				else
					weigh(weights, id, 1);
			}
			done += steps;
		});
	std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
	stop.raised = true;
	for (auto &thread : threads)
		thread.join();

	long counted = std::accumulate(weights.begin(), weights.end(), 0L) + meter->total() +
		       store->evicted();

	for (auto weight : weights)
		std::fprintf(stderr, "%ld\n", weight);
	for (const Ticket *ticket : tickets)
		counted += ticket->uses;
	std::printf("%.0f lookups/s\n", done / seconds);
	return mode != 'l' && counted != done;
}

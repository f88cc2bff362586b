// SPDX-License-Identifier: GPL-2.0-only
#include "cache/cache.hpp"

namespace cache
{

Cache::Cache(std::size_t shards) : evictions_(shards)
{
}

void Cache::touch(std::size_t shard)
{
	std::lock_guard<std::mutex> guard(locks_[shard % locks_.size()]);
}

void Cache::evict(std::size_t shard)
{
	evictions_[shard].fetch_add(1, std::memory_order_relaxed);
}

std::uint64_t Cache::evicted() const
{
	std::uint64_t sum = 0;

	for (const auto &count : evictions_)
		sum += count.load();
	return sum;
}

} // namespace cache

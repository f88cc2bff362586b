// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace cache
{

template <typename Count> class Meter {
    public:
	void hit()
	{
		++hits_;
	}
	void miss()
	{
		++misses_;
	}
	Count total() const
	{
		return hits_ + misses_;
	}

    private:
	std::atomic<Count> hits_{ 0 };
	std::atomic<Count> misses_{ 0 };
};

// Each shard has a lock of its own.
class Cache {
    public:
	explicit Cache(std::size_t shards);
	void touch(std::size_t shard);
	void evict(std::size_t shard);
	std::uint64_t evicted() const;

    private:
	alignas(64) std::array<std::mutex, 8> locks_;
	std::vector<std::atomic<std::uint64_t> > evictions_;
};

} // namespace cache

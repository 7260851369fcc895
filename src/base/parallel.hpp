#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <vector>

namespace wheelrepair {

/// Unwinds all work after Ctrl-C, so that destructors remove temporary files.
struct Interrupted : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// Safe in a signal handler.
void request_interrupt();
void throw_if_interrupted();

/// `jobs`, or the number of cores for 0.
unsigned thread_count(unsigned jobs);

/// Calls `work(i)` for every index of `sizes`, starting the large items first so that no thread
/// is left alone with one at the end. Rethrows the failure that one thread would have met first.
void for_each_largest_first(const std::vector<std::uint64_t>& sizes, unsigned jobs,
                            const std::function<void(std::size_t)>& work);

}  // namespace wheelrepair

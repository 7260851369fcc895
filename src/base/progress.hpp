#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>

#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

/// Adds up one stage's bytes from any thread.
class Progress {
 public:
  Progress(const Options& options, std::string_view stage, std::uint64_t total)
      : callback_(options.progress), stage_(stage), total_(total) {}

  void advance(std::uint64_t bytes) {
    if (!callback_ || bytes == 0) return;
    const std::lock_guard lock(mutex_);
    done_ += bytes;
    callback_(stage_, done_, total_);
  }

 private:
  ProgressCallback callback_;
  std::string_view stage_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  std::mutex mutex_;
};

}  // namespace wheelrepair

#include "retries.h"

#include <algorithm>
#include <random>
#include <utility>

namespace tallykeep::detail {

// After this many doublings, the pause grows no more.
constexpr int kDoublings = 5;

std::int64_t RandomBetween(std::int64_t least, std::int64_t most) {
  thread_local std::random_device device;
  return std::uniform_int_distribution<std::int64_t>(least, most)(device);
}

std::optional<std::chrono::milliseconds> Retries::PauseAfter(const Error& error, const Credentials& credentials) {
  if (error.code == Code::kUnauthenticated && credentials.CanBeRenewed()) {
    // The first bad token may be from before a change of secrets. A second shows that the source is wrong.
    const bool is_bad = error.reason != Reason::kTokenExpired;
    if (is_bad && std::exchange(has_replaced_a_bad_token_, true)) return std::nullopt;
  } else if (!IsPassing(error)) {
    return std::nullopt;
  }
  const std::int64_t longest = first_pause_.count() << failures_;
  failures_ = std::min(kDoublings, failures_ + 1);
  return std::chrono::milliseconds(RandomBetween(longest / 2, longest));
}

}  // namespace tallykeep::detail

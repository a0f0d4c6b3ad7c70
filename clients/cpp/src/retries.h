// Whether to try again after an error, and when.
#pragma once

#include <chrono>
#include <optional>

#include "credentials.h"
#include "tallykeep/error.h"

namespace tallykeep::detail {

// Any number from `least` to `most`.
std::int64_t RandomBetween(std::int64_t least, std::int64_t most);

// The failures of one call, or of a mirror since it was last live.
class Retries {
 public:
  static Retries OfCall() { return Retries(std::chrono::milliseconds(50)); }
  // These are spread wider, since a replica that stops sends all of its mirrors away at once.
  static Retries OfMirror() { return Retries(std::chrono::milliseconds(200)); }

  // None if trying again would not help.
  std::optional<std::chrono::milliseconds> PauseAfter(const Error& error, const Credentials& credentials);

 private:
  explicit Retries(std::chrono::milliseconds first_pause) : first_pause_(first_pause) {}

  std::chrono::milliseconds first_pause_;
  int failures_ = 0;
  bool has_replaced_a_bad_token_ = false;
};

}  // namespace tallykeep::detail

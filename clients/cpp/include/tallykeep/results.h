// What a call's callback gets.
#pragma once

#include <optional>
#include <string>

#include "tallykeep/error.h"

namespace tallykeep {

// Has a reply or else an error.
template <typename Reply>
struct ReadResult {
  std::optional<Reply> reply;
  Error error;
};

// What became of a write.
enum class Outcome {
  // It took effect, once. In rare cases its reply could not be had.
  kApplied,
  // It took no effect: it was refused, was wrong, had validate_only, or was given up and settled.
  kNotApplied,
  // It could not be settled either. Later, send it again with the same id, or Settle it.
  kUnknown,
};

// Has a reply, which may be a refusal, or else an error.
template <typename Reply>
struct WriteResult {
  Outcome outcome = Outcome::kUnknown;
  std::string request_id;
  std::optional<Reply> reply;
  Error error;
};

}  // namespace tallykeep

// What a client sends as `authorization`.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tallykeep/error.h"
#include "tallykeep/options.h"
#include "tallykeep/transport.h"

namespace tallykeep::detail {

// The header's value for a key or a token, unless it cannot go into a header.
std::optional<std::string> Bearer(const std::string& secret);

class Credentials {
 public:
  explicit Credentials(const Options& options);

  // Empty for a caller with no key, and while there is no token.
  [[nodiscard]] const std::string& authorization() const { return authorization_; }
  [[nodiscard]] bool CanBeRenewed() const { return static_cast<bool>(fetch_); }
  [[nodiscard]] bool NeedsToken() const { return CanBeRenewed() && authorization_.empty(); }

  // Asks the game for a token, or looks for its answer. Returns an error once that has failed.
  Error Renew(Clock::time_point now);

  // The next call gets a new token, unless another has seen to that already.
  void Discard(const std::string& turned_down);

 private:
  // Where the game's answer is left, by any thread.
  struct Answer;

  std::function<void(TokenReply)> fetch_;
  Clock::duration patience_;
  std::string authorization_;
  // Null unless the game has been asked.
  std::shared_ptr<Answer> answer_;
  Clock::time_point asked_;
};

}  // namespace tallykeep::detail

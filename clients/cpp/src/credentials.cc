#include "credentials.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "errors.h"

namespace tallykeep::detail {

std::optional<std::string> Bearer(const std::string& secret) {
  const char* spaces = " \t\r\n";
  // Some editors begin a file with this.
  const std::string byte_order_mark = "\xef\xbb\xbf";
  const bool has_mark = secret.compare(0, byte_order_mark.size(), byte_order_mark) == 0;
  const std::size_t start = secret.find_first_not_of(spaces, has_mark ? byte_order_mark.size() : 0);
  if (start == std::string::npos) return std::nullopt;
  const std::string trimmed = secret.substr(start, secret.find_last_not_of(spaces) - start + 1);
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (!std::all_of(trimmed.begin(), trimmed.end(), is_printable)) return std::nullopt;
  return "Bearer " + trimmed;
}

struct Credentials::Answer {
  std::mutex mutex;
  std::optional<std::string> token;
};

Credentials::Credentials(const Options& options)
    : fetch_(options.fetch_player_token),
      patience_(options.attempt_timeout),
      authorization_(Bearer(options.key).value_or("")) {}

Error Credentials::Renew(Clock::time_point now) {
  if (!answer_) {
    answer_ = std::make_shared<Answer>();
    asked_ = now;
    fetch_([answer = answer_](std::string token) {
      const std::lock_guard lock(answer->mutex);
      answer->token = std::move(token);
    });
  }
  std::optional<std::string> token;
  {
    const std::lock_guard lock(answer_->mutex);
    token = answer_->token;
  }
  if (!token && now - asked_ < patience_) return {};
  answer_ = nullptr;
  if (!token) return NoToken("none came in time");
  authorization_ = Bearer(*token).value_or("");
  return authorization_.empty() ? NoToken("the game gave none, or text that is no token") : Error{};
}

void Credentials::Discard(const std::string& turned_down) {
  if (CanBeRenewed() && authorization_ == turned_down) authorization_.clear();
}

}  // namespace tallykeep::detail

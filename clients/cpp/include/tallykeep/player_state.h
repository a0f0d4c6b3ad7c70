// What a mirror holds.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tallykeep/detail/table.h"
#include "tallykeep/error.h"
#include "tallykeep/transport.h"
#include "tallykeep/update.h"

namespace tallykeep {

namespace v1 {
class WatchPlayersResponse;
}
namespace detail {
class Follower;
}

// Whether a mirror is following its player.
enum class MirrorStatus {
  // It has heard nothing yet.
  kConnecting,
  // It has the player, and hears of every change.
  kLive,
  // It keeps what it had, and tries again for as long as it takes.
  kReconnecting,
  // It has stopped, since trying again would not help.
  kFailed,
};

// One player's limits, items, balances and mail. The pointers that it gives are good until the next tick.
//
// A character's mirror has what is that character's, and what the account shares. An account's mirror has every
// character's: find those in the lists, since a look-up by id finds only what is shared.
class PlayerState {
 public:
  explicit PlayerState(v1::Player player) : player_(std::move(player)) {}

  [[nodiscard]] const v1::Player& player() const { return player_; }
  [[nodiscard]] MirrorStatus status() const { return status_; }
  // Why it is reconnecting, or has failed.
  [[nodiscard]] const Error& error() const { return error_; }
  // The account's sequence that it has reached. It falls only after a restore from backup.
  [[nodiscard]] std::int64_t sequence() const { return sequence_; }
  // Definitions that you have cached under another version may have changed.
  [[nodiscard]] std::int64_t catalog_version() const { return catalog_version_; }

  // The server's clock, whatever this machine's says. It is 0 before the first frame.
  [[nodiscard]] std::int64_t NowUnixMillis() const;
  // The countdown to any of the server's times, such as a deadline or a refill. It stops at zero.
  [[nodiscard]] std::chrono::milliseconds TimeUntil(std::int64_t unix_millis) const;

  // The limit calls of ModularInventoryPlus. Each returns false for a tag that the mirror does not have. In a tag,
  // the letters A to Z may be in either case.

  // Also false unless so many uses remain. It is for a button's state: only Client::TryConsumeAction decides.
  bool CanUseAction(const std::string& action_tag, std::int64_t amount, std::int64_t& remaining) const;
  bool GetRemainingUses(const std::string& action_tag, std::int64_t& remaining) const;
  // If the consume would be refused, that is what remains now.
  bool GetRemainingUsesAfterConsume(const std::string& action_tag, std::int64_t amount,
                                    std::int64_t& remaining_after) const;
  bool GetMaxUses(const std::string& action_tag, std::int64_t& max_uses) const;
  // 0 if it never resets, or if its window has ended unused.
  bool GetNextResetUnixUtc(const std::string& action_tag, std::int64_t& unix_seconds) const;
  // Like "3 / 5 remaining".
  bool GetActionLimitDisplayText(const std::string& action_tag, std::string& text) const;

  // A limit as it stands now, with the refills since its last frame.
  [[nodiscard]] std::optional<v1::Usage> FindUsage(const std::string& action_tag) const;
  [[nodiscard]] std::optional<std::int64_t> FindBalance(const std::string& currency_id) const;
  [[nodiscard]] const v1::Item* FindItem(const std::string& item_id) const { return items_.Find(item_id, player_); }
  // How long until the items of a group can be used again.
  [[nodiscard]] std::chrono::milliseconds CooldownLeft(const std::string& cooldown_group_id) const;

  // Each list is in the order of its ids.
  [[nodiscard]] std::vector<v1::Usage> Usages() const;
  [[nodiscard]] std::vector<const v1::Item*> Items() const { return items_.Rows(); }
  [[nodiscard]] std::vector<const v1::Balance*> Balances() const { return balances_.Rows(); }
  [[nodiscard]] std::vector<const v1::Mail*> Mail() const { return mail_.Rows(); }
  // Some may have run out.
  [[nodiscard]] std::vector<const v1::Cooldown*> Cooldowns() const { return cooldowns_.Rows(); }
  [[nodiscard]] std::vector<const v1::Container*> Containers() const { return containers_.Rows(); }
  // Those that are not at 0.
  [[nodiscard]] std::vector<const v1::Pity*> Pity() const { return pity_.Rows(); }

 private:
  friend class detail::Follower;

  // The server's time, and when it was heard.
  struct ServerClock {
    std::int64_t unix_millis;
    Clock::time_point heard;
  };

  // Applies the frames of one update, the first of which came at `heard`. None if they change nothing.
  std::optional<Update> Apply(std::vector<v1::WatchPlayersResponse>& frames, Clock::time_point heard);
  [[nodiscard]] std::int64_t UnixMillisAt(Clock::time_point time) const;
  void Forget(const v1::WatchPlayersResponse& first_frame);
  void Store(v1::WatchPlayersResponse& frame);

  v1::Player player_;
  MirrorStatus status_ = MirrorStatus::kConnecting;
  Error error_;
  std::int64_t sequence_ = 0;
  std::int64_t catalog_version_ = 0;
  std::optional<ServerClock> clock_;
  detail::Table<v1::Usage> usages_;
  detail::Table<v1::Item> items_;
  detail::Table<v1::Balance> balances_;
  detail::Table<v1::Mail> mail_;
  detail::Table<v1::Cooldown> cooldowns_;
  detail::Table<v1::Container> containers_;
  detail::Table<v1::Pity> pity_;
};

}  // namespace tallykeep

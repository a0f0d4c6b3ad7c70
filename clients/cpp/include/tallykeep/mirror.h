// A live copy of one player.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "tallykeep/player_state.h"
#include "tallykeep/update.h"

namespace tallykeep {

namespace detail {
class Follower;
}

// Each runs within Client::Tick, when the state has all of the change. Any may be null.
struct MirrorCallbacks {
  // The player has changed.
  std::function<void(const Update&, const PlayerState&)> on_update;
  // The state has a new status or error.
  std::function<void(const PlayerState&)> on_status;
  // For each limit that an update brings or changes, as the plugin's delegate of this name.
  std::function<void(const std::string& action_tag, std::int64_t used_count, std::int64_t remaining)>
      on_action_limit_state_updated;
};

// Follows a player through cut connections, restarts and restores. Client::MakeMirror makes one.
class Mirror {
 public:
  explicit Mirror(std::shared_ptr<detail::Follower> follower) : follower_(std::move(follower)) {}
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  // No callback runs after this.
  ~Mirror();

  // The player as last heard of. It is empty until it is first kLive, and changes only within Client::Tick.
  [[nodiscard]] const PlayerState& state() const;

 private:
  std::shared_ptr<detail::Follower> follower_;
};

}  // namespace tallykeep

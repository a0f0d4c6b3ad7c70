// A client's settings.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace tallykeep {

// Takes a player token, or an empty string if there is none to be had. Call it once, on any thread, at any time.
using TokenReply = std::function<void(std::string token)>;

struct Options {
  // For a game server: the secret of its key.
  std::string key;
  // For a player's machine: asks your game server for a player token, and must not block. It is called for the first
  // token, and whenever the last has expired or is turned down.
  std::function<void(TokenReply)> fetch_player_token;

  // How long one attempt waits for its answer, or for a token.
  std::chrono::milliseconds attempt_timeout = std::chrono::seconds(5);
  // For how long a call is tried again.
  std::chrono::milliseconds give_up_after = std::chrono::seconds(30);
  // For how long settling a write is tried again.
  std::chrono::milliseconds settle_within = std::chrono::seconds(30);
  // The replicas' setting `heartbeat`. A mirror reconnects when it has missed two.
  std::chrono::milliseconds heartbeat = std::chrono::seconds(15);
};

}  // namespace tallykeep

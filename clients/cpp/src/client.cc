#include "tallykeep/client.h"

#include <array>
#include <cstdio>
#include <random>

#include "caller.h"
#include "credentials.h"
#include "follower.h"

namespace tallykeep {
namespace {

// Empty if the options will do.
std::string ProblemWith(const Options& options) {
  const auto is_a_wait = [](std::chrono::milliseconds wait) {
    return wait.count() > 0 && wait <= std::chrono::hours(24);
  };
  if (!is_a_wait(options.attempt_timeout)) return "attempt_timeout must be more than 0, and at most a day";
  if (!is_a_wait(options.heartbeat)) return "heartbeat must be more than 0, and at most a day";
  if (options.key.empty()) return "";
  if (options.fetch_player_token) return "key cannot go with fetch_player_token";
  return detail::Bearer(options.key) ? "" : "the key is blank, or holds a character that no key has";
}

}  // namespace

std::string NewRequestId() {
  // A seeded generator would give the same ids in the processes that a game server forks.
  thread_local std::random_device device;
  std::array<char, 33> digits{};
  static_cast<void>(
      std::snprintf(digits.data(), digits.size(), "%08x%08x%08x%08x", device(), device(), device(), device()));
  return digits.data();
}

v1::Player MakePlayer(const std::string& account_id, const std::string& character_id) {
  v1::Player player;
  player.set_account_id(account_id);
  player.set_character_id(character_id);
  return player;
}

std::unique_ptr<Client> Client::Create(std::unique_ptr<Transport> transport, Options options, std::string& problem) {
  const bool has_endpoint = transport && transport->EndpointCount() > 0;
  problem = has_endpoint ? ProblemWith(options) : "there must be a transport with an endpoint";
  if (!problem.empty()) return nullptr;
  return std::unique_ptr<Client>(
      new Client(std::make_shared<detail::Caller>(std::move(transport), std::move(options))));
}

Client::~Client() { caller_->Close(); }

void Client::Tick() noexcept {
  // A callback may destroy this client.
  const std::shared_ptr<detail::Caller> caller = caller_;
  caller->Tick();
}

bool Client::IsIdle() const { return caller_->open_calls() == 0; }

std::string Client::TryConsumeAction(const v1::Player& player, const std::string& action_tag, std::int64_t amount,
                                     OnWritten<v1::TryConsumeActionRequest> done) {
  v1::TryConsumeActionRequest request;
  *request.mutable_player() = player;
  request.set_action_tag(action_tag);
  request.set_amount(amount);
  return Write(std::move(request), std::move(done));
}

void Client::Settle(const v1::Player& player, const std::string& request_id,
                    std::function<void(const ReadResult<v1::SettleRequestResponse>&)> done) {
  detail::StartSettling(*caller_, player, request_id, [done = std::move(done)](const auto& result) {
    if (done) done(result);
  });
}

std::unique_ptr<Mirror> Client::MakeMirror(const v1::Player& player, MirrorCallbacks callbacks) {
  auto follower = std::make_shared<detail::Follower>(caller_, player, std::move(callbacks));
  follower->Connect();
  return std::make_unique<Mirror>(std::move(follower));
}

}  // namespace tallykeep

// A small game server: it rewards one player for five quests, and follows the player's gold in a mirror.
// Restart Tallykeep while it runs. Its arguments are where to call and, if there are keys, with which.
#include <iostream>
#include <thread>

#include "tallykeep/client.h"
#include "tallykeep/grpc_transport.h"

namespace {

namespace v1 = tallykeep::v1;
constexpr int kQuests = 5;

// Each quest pays 20 gold, of which the player spends 5 on an apple.
v1::ExecuteRequest Reward(const v1::Player& player, int quest) {
  v1::ExecuteRequest request;
  request.set_request_id("quest-" + std::to_string(quest));
  v1::AdjustBalanceRequest& pay = *request.add_operations()->mutable_adjust_balance();
  *pay.mutable_player() = player;
  pay.set_currency_id("gold");
  pay.set_amount(20);
  v1::RedeemOfferRequest& apple = *request.add_operations()->mutable_redeem_offer();
  *apple.mutable_player() = player;
  apple.set_offer_id("james_apple");
  apple.set_quantity(1);
  return request;
}

tallykeep::MirrorCallbacks Watcher() {
  tallykeep::MirrorCallbacks callbacks;
  callbacks.on_update = [](const tallykeep::Update& update, const tallykeep::PlayerState& state) {
    if (!update.balances.empty())
      std::cout << "the watcher sees " << state.FindBalance("gold").value_or(0) << " gold" << std::endl;
  };
  callbacks.on_status = [](const tallykeep::PlayerState& state) {
    if (state.status() == tallykeep::MirrorStatus::kReconnecting) std::cout << "the watcher is retrying" << std::endl;
  };
  return callbacks;
}

// Returns what went wrong, if anything did.
std::string Play(tallykeep::Client& client) {
  const v1::Player player = tallykeep::MakePlayer("example-" + tallykeep::NewRequestId(), "ranger");
  const auto mirror = client.MakeMirror(player, Watcher());
  int done = 0;
  std::string problem;
  auto next_quest = tallykeep::Clock::now();
  const auto rewarded = [&](const tallykeep::WriteResult<v1::ExecuteResponse>& result) {
    if (result.outcome != tallykeep::Outcome::kApplied) {
      problem = result.reply ? result.reply->refusals(0).message() : result.error.message;
      return;
    }
    std::cout << "quest " << ++done << " is done" << std::endl;
    next_quest = tallykeep::Clock::now() + std::chrono::milliseconds(500);
  };

  // The game's loop.
  while (problem.empty() && (done < kQuests || mirror->state().FindBalance("gold") != 15 * kQuests)) {
    if (done < kQuests && client.IsIdle() && tallykeep::Clock::now() >= next_quest)
      client.Write(Reward(player, done + 1), rewarded);
    client.Tick();
    std::this_thread::sleep_for(std::chrono::milliseconds(16));
  }
  if (problem.empty())
    std::cout << player.account_id() << " ends with " << 15 * kQuests << " gold, and the watcher agrees\n";
  return problem;
}

}  // namespace

int main(int count, char** arguments) {
  tallykeep::GrpcOptions grpc;
  grpc.endpoints = {count > 1 ? arguments[1] : "http://127.0.0.1:50051"};
  tallykeep::Options options;
  options.key = count > 2 ? arguments[2] : "";

  std::string problem;
  if (auto transport = tallykeep::MakeGrpcTransport(grpc, problem)) {
    if (const auto client = tallykeep::Client::Create(std::move(transport), options, problem)) problem = Play(*client);
  }
  if (!problem.empty()) std::cerr << "error: " << problem << '\n';
  return problem.empty() ? 0 : 1;
}

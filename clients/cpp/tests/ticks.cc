// What only the C++ client promises: when callbacks run, and what they may do. The transport here is the test's own.
#include <iostream>

#include "programs.h"
#include "tallykeep/client.h"

namespace tallykeep::tests {
namespace {

int failures = 0;

#define EXPECT(condition) Expect(condition, #condition, __LINE__)

void Expect(bool holds, const char* condition, int line) {
  if (holds) return;
  std::cerr << __FILE__ << ':' << line << ": expected " << condition << '\n';
  ++failures;
}

struct Script {
  std::vector<Call> started;
  std::vector<CallId> cancelled;
  std::vector<CallEvent> events;

  void Send(std::size_t call, const std::string& message) {
    events.push_back({started.at(call).id, Clock::now(), message, std::nullopt});
  }

  void Allow(std::size_t call) {
    v1::TryConsumeActionResponse reply;
    reply.set_allowed(true);
    Send(call, reply.SerializeAsString());
    events.push_back({started.at(call).id, Clock::now(), "", CallStatus{}});
  }
};

class ScriptedTransport final : public Transport {
 public:
  explicit ScriptedTransport(Script& script) : script_(script) {}
  [[nodiscard]] std::size_t EndpointCount() const override { return 1; }
  void Start(Call call) override { script_.started.push_back(std::move(call)); }
  void Cancel(CallId id) override { script_.cancelled.push_back(id); }
  std::vector<CallEvent> Poll() override { return std::exchange(script_.events, {}); }

 private:
  Script& script_;
};

std::unique_ptr<Client> ClientOn(Script& script, Options options = {}) {
  options.attempt_timeout = std::chrono::hours(1);
  std::string problem;
  return Client::Create(std::make_unique<ScriptedTransport>(script), options, problem);
}

v1::Player Ada() { return MakePlayer("ada", "ranger"); }

// Of two limits, of which the second has this many uses left.
std::string Snapshot(std::int64_t remaining) {
  v1::WatchPlayersResponse frame;
  frame.set_snapshot(true);
  frame.add_usages()->set_action_tag("A");
  v1::Usage& second = *frame.add_usages();
  second.set_action_tag("B");
  second.set_used_count(10 - remaining);
  second.set_remaining(remaining);
  return frame.SerializeAsString();
}

void CallbacksRunOnlyWithinATick() {
  Script script;
  const auto client = ClientOn(script);
  std::string told;
  const std::string id = client->TryConsumeAction(Ada(), "A", 1, [&](const auto& result) {
    told = result.request_id;
    client->TryConsumeAction(Ada(), "A", 1, nullptr);
    script.Allow(1);
    client->Tick();
  });
  script.Allow(0);
  EXPECT(told.empty() && !client->IsIdle());
  client->Tick();
  EXPECT(told == id && id.size() == 32);
  // The tick within the callback did nothing.
  EXPECT(!client->IsIdle());
  client->Tick();
  EXPECT(client->IsIdle());
}

void ACallbackMayDestroyTheClient() {
  Script script;
  auto client = ClientOn(script);
  const auto mirror = client->MakeMirror(Ada());
  int callbacks = 0;
  for (std::size_t call = 1; call <= 2; ++call) {
    client->TryConsumeAction(Ada(), "A", 1, [&](const auto& /*result*/) {
      ++callbacks;
      client = nullptr;
    });
    script.Allow(call);
  }
  client->Tick();
  EXPECT(callbacks == 1);
  EXPECT(mirror->state().status() == MirrorStatus::kFailed);
}

void ACallbackMayDestroyItsMirror() {
  Script script;
  const auto client = ClientOn(script);
  std::unique_ptr<Mirror> mirror;
  int callbacks = 0;
  MirrorCallbacks destroy;
  destroy.on_status = [&](const PlayerState& /*state*/) { ++callbacks; };
  destroy.on_action_limit_state_updated = [&](const std::string& /*tag*/, std::int64_t /*used*/,
                                              std::int64_t /*left*/) {
    ++callbacks;
    mirror = nullptr;
  };
  mirror = client->MakeMirror(Ada(), destroy);
  script.Send(0, Snapshot(9));
  script.Send(0, Snapshot(8));
  client->Tick();
  EXPECT(callbacks == 1);
  EXPECT(script.cancelled == std::vector<CallId>{script.started[0].id});
}

void ThePluginsDelegateHearsOfEachLimitThatChanges() {
  Script script;
  const auto client = ClientOn(script);
  std::string heard;
  MirrorCallbacks callbacks;
  callbacks.on_action_limit_state_updated = [&](const std::string& tag, std::int64_t used, std::int64_t remaining) {
    heard += tag + " " + std::to_string(used) + " " + std::to_string(remaining) + ", ";
  };
  const auto mirror = client->MakeMirror(Ada(), callbacks);
  for (const std::int64_t remaining : {9, 9, 7}) script.Send(0, Snapshot(remaining));
  client->Tick();
  EXPECT(heard == "A 0 0, B 1 9, B 3 7, ");
}

void AFrameThatCannotBeReadEndsItsStreamAndChangesNothing() {
  Script script;
  const auto client = ClientOn(script);
  const auto mirror = client->MakeMirror(Ada());
  for (const std::string& frame : {Snapshot(9), std::string("\xff"), Snapshot(8)}) script.Send(0, frame);
  client->Tick();
  std::int64_t remaining = 0;
  EXPECT(mirror->state().GetRemainingUses("b", remaining) && remaining == 9);
  EXPECT(mirror->state().status() == MirrorStatus::kReconnecting && script.cancelled.size() == 1);
}

void AFailureIsJudgedByWhenItCameAndNotByWhenTheGameTicked() {
  Script script;
  Options options;
  options.give_up_after = std::chrono::minutes(1);
  const auto client = ClientOn(script, options);
  const Clock::time_point began = Clock::now();
  client->Read(v1::GetUsageRequest(), nullptr);
  script.events.push_back({script.started[0].id, began + std::chrono::hours(1), "", {{Code::kUnavailable, "", ""}}});
  client->Tick();
  EXPECT(client->IsIdle());
  client->Read(v1::GetUsageRequest(), nullptr);
  script.events.push_back({script.started[1].id, began, "", {{Code::kUnavailable, "", ""}}});
  client->Tick();
  EXPECT(!client->IsIdle());
}

void CallsShareOneTokenWhichMayComeAfterTheClientIsGone() {
  Script script;
  std::vector<TokenReply> replies;
  Options options;
  options.fetch_player_token = [&](TokenReply reply) { replies.push_back(std::move(reply)); };
  auto client = ClientOn(script, options);
  const auto mirror = client->MakeMirror(Ada());
  client->Read(v1::GetUsageRequest(), nullptr);
  EXPECT(replies.empty());
  client->Tick();
  client->Tick();
  EXPECT(replies.size() == 1 && script.started.empty());
  replies.at(0)("abc\n");
  client->Tick();
  EXPECT(script.started.size() == 2 && script.started[1].headers.back().value == "Bearer abc");
  client = nullptr;
  replies.at(0)("late");
}

}  // namespace

int RunTickTests() {
  CallbacksRunOnlyWithinATick();
  ACallbackMayDestroyTheClient();
  ACallbackMayDestroyItsMirror();
  ThePluginsDelegateHearsOfEachLimitThatChanges();
  AFrameThatCannotBeReadEndsItsStreamAndChangesNothing();
  AFailureIsJudgedByWhenItCameAndNotByWhenTheGameTicked();
  CallsShareOneTokenWhichMayComeAfterTheClientIsGone();
  return failures == 0 ? 0 : 1;
}

}  // namespace tallykeep::tests

// Lets the conformance suite work the client, through lines of text. tests/api/clients/driver.rs describes them.
#include <atomic>
#include <iostream>
#include <mutex>
#include <sstream>
#include <thread>

#include "programs.h"
#include "tallykeep/client.h"
#include "tallykeep/grpc_transport.h"

namespace tallykeep::tests {
namespace {

using Frame = v1::WatchPlayersResponse;
constexpr std::string_view kDigits = "0123456789abcdef";

std::string Hex(const std::string& bytes) {
  std::string word = "x";
  for (const char byte : bytes) {
    word += kDigits[static_cast<unsigned char>(byte) / 16];
    word += kDigits[static_cast<unsigned char>(byte) % 16];
  }
  return word;
}

template <typename Message>
std::string Hex(const std::optional<Message>& message) {
  return message ? Hex(message->SerializeAsString()) : "-";
}

class Words {
 public:
  explicit Words(const std::string& line) : line_(line) {}

  template <typename Word = std::string>
  Word Next() {
    Word word{};
    line_ >> word;
    return word;
  }

  std::chrono::milliseconds Millis() { return std::chrono::milliseconds(Next<std::int64_t>()); }

  std::string Bytes() {
    const auto word = Next();
    std::string bytes;
    for (std::size_t i = 1; i + 1 < word.size(); i += 2) {
      bytes += static_cast<char>(kDigits.find(word[i]) * 16 + kDigits.find(word[i + 1]));
    }
    return bytes;
  }

  template <typename Message>
  Message Decode() {
    Message message;
    if (!message.ParseFromString(Bytes())) std::abort();
    return message;
  }

 private:
  std::istringstream line_;
};

template <typename... Word>
void Say(const Word&... words) {
  ((std::cout << words << ' '), ...) << std::endl;
}

template <typename Row>
void Add(const std::vector<const Row*>& rows, google::protobuf::RepeatedPtrField<Row>* list) {
  for (const Row* row : rows) *list->Add() = *row;
}

template <typename Row>
void Add(const std::vector<Changed<Row>>& changes, google::protobuf::RepeatedPtrField<Row>* (Frame::*list)(),
         Frame& before, Frame& after) {
  for (const Changed<Row>& change : changes) {
    if (change.before) *(before.*list)()->Add() = *change.before;
    if (change.after) *(after.*list)()->Add() = *change.after;
  }
}

void SayUpdate(const Update& update, const PlayerState& /*state*/) {
  Frame before;
  Frame after;
  after.set_cause(update.cause);
  after.set_request_id(update.request_id);
  for (const std::string& name : update.operations) after.add_operations(name);
  Add(update.usages, &Frame::mutable_usages, before, after);
  Add(update.items, &Frame::mutable_items, before, after);
  Add(update.balances, &Frame::mutable_balances, before, after);
  Add(update.mail, &Frame::mutable_mail, before, after);
  Add(update.cooldowns, &Frame::mutable_cooldowns, before, after);
  Add(update.containers, &Frame::mutable_containers, before, after);
  Add(update.pity, &Frame::mutable_pity, before, after);
  Say("update", Hex(before.SerializeAsString()), Hex(after.SerializeAsString()));
}

void SayStatus(const PlayerState& state) {
  const std::vector<std::string> names = {"connecting", "live", "reconnecting", "failed"};
  Say("status", names[static_cast<std::size_t>(state.status())], NameOf(state.error().reason));
}

Frame AsFrame(const PlayerState& state) {
  Frame frame;
  frame.set_sequence(state.sequence());
  frame.set_catalog_version(state.catalog_version());
  frame.set_server_time_unix_millis(state.NowUnixMillis());
  for (const v1::Usage& usage : state.Usages()) *frame.add_usages() = usage;
  Add(state.Items(), frame.mutable_items());
  Add(state.Balances(), frame.mutable_balances());
  Add(state.Mail(), frame.mutable_mail());
  Add(state.Cooldowns(), frame.mutable_cooldowns());
  Add(state.Containers(), frame.mutable_containers());
  Add(state.Pity(), frame.mutable_pity());
  return frame;
}

void SayLimit(const std::string& number, Words& words, const PlayerState& state) {
  const std::string tag = words.Bytes();
  const auto amount = words.Next<std::int64_t>();
  std::int64_t now = -1;
  std::int64_t remaining = -1;
  std::int64_t after = -1;
  std::int64_t max_uses = -1;
  std::int64_t reset = -1;
  std::string text;
  const bool can_use = state.CanUseAction(tag, amount, now);
  const bool is_known = state.GetRemainingUses(tag, remaining) &&
                        state.GetRemainingUsesAfterConsume(tag, amount, after) && state.GetMaxUses(tag, max_uses) &&
                        state.GetNextResetUnixUtc(tag, reset) && state.GetActionLimitDisplayText(tag, text);
  if (is_known) {
    Say("answer", number, can_use, now, remaining, after, max_uses, reset, state.TimeUntil(reset * 1000).count(),
        Hex(text));
  } else {
    Say("answer", number, can_use);
  }
}

class Driver {
 public:
  // Runs on the thread that reads the suite's lines, so that tokens come from another thread than the game's.
  void Listen() {
    for (std::string line; std::getline(std::cin, line);) {
      Words words(line);
      const std::lock_guard lock(mutex_);
      if (words.Next() == "token") {
        token_reply_(words.Bytes());
      } else {
        lines_.push_back(line);
      }
    }
    has_ended_ = true;
  }

  void Play() {
    while (!has_ended_) {
      for (const std::string& line : TakeLines()) Obey(Words(line));
      if (client_) client_->Tick();
      std::this_thread::sleep_for(std::chrono::milliseconds(4));
    }
  }

 private:
  std::vector<std::string> TakeLines() {
    const std::lock_guard lock(mutex_);
    return std::exchange(lines_, {});
  }

  void Obey(Words words) {
    const auto command = words.Next();
    const auto number = words.Next();
    const auto say_read = [number](const auto& result) {
      Say("answer", number, NameOf(result.error.reason), Hex(result.reply));
    };
    const auto say_written = [number](const auto& result) {
      const std::vector<std::string> outcomes = {"applied", "not_applied", "unknown"};
      Say("answer", number, NameOf(result.error.reason), Hex(result.reply),
          outcomes[static_cast<std::size_t>(result.outcome)], Hex(result.request_id));
    };
    if (command == "connect") {
      Say("answer", number, Hex(Connect(words)));
    } else if (command == "execute") {
      client_->Write(words.Decode<v1::ExecuteRequest>(), say_written);
    } else if (command == "consume") {
      const auto request = words.Decode<v1::TryConsumeActionRequest>();
      client_->TryConsumeAction(request.player(), request.action_tag(), request.amount(), say_written);
    } else if (command == "read") {
      client_->Read(words.Decode<v1::ListHistoryRequest>(), say_read);
    } else if (command == "settle") {
      const auto request = words.Decode<v1::SettleRequestRequest>();
      client_->Settle(request.player(), request.request_id(), say_read);
    } else if (command == "mirror") {
      mirror_ = client_->MakeMirror(words.Decode<v1::Player>(), {SayUpdate, SayStatus, nullptr});
      Say("answer", number);
    } else if (command == "add_mirror") {
      other_mirrors_.push_back(client_->MakeMirror(words.Decode<v1::Player>(), {nullptr, SayStatus, nullptr}));
      Say("answer", number);
    } else if (command == "state") {
      Say("answer", number, Hex(AsFrame(mirror_->state()).SerializeAsString()));
    } else if (command == "limit") {
      SayLimit(number, words, mirror_->state());
    } else if (command == "find") {
      const std::string id = words.Bytes();
      const v1::Item* item = mirror_->state().FindItem(id);
      Say("answer", number, mirror_->state().FindBalance(id).value_or(-1), item != nullptr ? item->count() : -1,
          mirror_->state().CooldownLeft(id).count());
    } else {
      std::abort();
    }
  }

  // Returns the problem, if there is one.
  std::string Connect(Words& words) {
    GrpcOptions grpc;
    Options options;
    options.attempt_timeout = words.Millis();
    options.give_up_after = words.Millis();
    options.settle_within = words.Millis();
    options.heartbeat = words.Millis();
    grpc.ping_after = options.heartbeat + options.attempt_timeout;
    grpc.ping_timeout = options.attempt_timeout;
    if (words.Next<bool>()) {
      options.fetch_player_token = [this](TokenReply reply) {
        const std::lock_guard lock(mutex_);
        token_reply_ = std::move(reply);
        Say("token");
      };
    }
    options.key = words.Bytes();
    grpc.ca_certificate = words.Bytes();
    for (auto count = words.Next<int>(); count > 0; --count) grpc.endpoints.push_back(words.Bytes());

    std::string problem;
    if (auto transport = MakeGrpcTransport(grpc, problem))
      client_ = Client::Create(std::move(transport), options, problem);
    return problem;
  }

  std::mutex mutex_;
  std::vector<std::string> lines_;
  TokenReply token_reply_;
  std::atomic<bool> has_ended_ = false;
  std::unique_ptr<Client> client_;
  std::unique_ptr<Mirror> mirror_;
  std::vector<std::unique_ptr<Mirror>> other_mirrors_;
};

}  // namespace

int RunDriver() {
  // Or reading would flush the output, from the other thread.
  std::cin.tie(nullptr);
  Driver driver;
  std::thread listener([&driver] { driver.Listen(); });
  driver.Play();
  listener.join();
  return 0;
}

}  // namespace tallykeep::tests

// A client that retries safely, and keeps live copies of players.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "tallykeep/detail/calls.h"
#include "tallykeep/mirror.h"
#include "tallykeep/options.h"
#include "tallykeep/results.h"
#include "tallykeep/rpcs.h"
#include "tallykeep/transport.h"

namespace tallykeep {

// A request id that nobody else has. Client::Write gives one to a request that lacks it.
std::string NewRequestId();

v1::Player MakePlayer(const std::string& account_id, const std::string& character_id);

template <typename Request>
using OnRead = std::function<void(const ReadResult<ReplyTo<Request>>&)>;

template <typename Request>
using OnWritten = std::function<void(const WriteResult<ReplyTo<Request>>&)>;

// Calls any of a service's replicas.
//
// No method blocks. A client and its mirrors belong to one thread, and every callback runs there, within Tick. A
// callback may make calls, and may destroy a mirror or the client. It may be null, and must not throw.
class Client {
 public:
  // Returns null if the options are wrong, and says why in `problem`.
  static std::unique_ptr<Client> Create(std::unique_ptr<Transport> transport, Options options, std::string& problem);

  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  // Calls that are under way get no callback, and a write among them may yet take effect. So first tick until IsIdle.
  ~Client();

  // Runs the callbacks that are due, and sends the retries. Call it every frame.
  void Tick() noexcept;

  // Whether every call has had its callback. Mirrors do not count.
  [[nodiscard]] bool IsIdle() const;

  // Makes a call that changes nothing, with retries.
  template <typename Request>
  void Read(const Request& request, OnRead<Request> done);

  // Makes a write, which takes effect at most once however often it has to be sent. Returns its request id.
  template <typename Request>
  std::string Write(Request request, OnWritten<Request> done);

  // A Write that consumes uses of a limit: all that are asked for, or none.
  std::string TryConsumeAction(const v1::Player& player, const std::string& action_tag, std::int64_t amount,
                               OnWritten<v1::TryConsumeActionRequest> done);

  // Says whether a write took effect. If it did not, it now never will. `player` is any that the write named.
  void Settle(const v1::Player& player, const std::string& request_id,
              std::function<void(const ReadResult<v1::SettleRequestResponse>&)> done);

  // Keeps a copy of a player up to date, until the mirror is destroyed.
  [[nodiscard]] std::unique_ptr<Mirror> MakeMirror(const v1::Player& player, MirrorCallbacks callbacks = {});

 private:
  explicit Client(std::shared_ptr<detail::Caller> caller) : caller_(std::move(caller)) {}

  std::shared_ptr<detail::Caller> caller_;
};

template <typename Request>
void Client::Read(const Request& request, OnRead<Request> done) {
  static_assert(Rpc<Request>::kKind == RpcKind::kRead, "this request is for Client::Write");
  auto reply = std::make_shared<ReplyTo<Request>>();
  detail::AnyCall call{Rpc<Request>::kPath, request.SerializeAsString(), reply};
  detail::StartRead(*caller_, std::move(call), [reply, done = std::move(done)](Error error) {
    ReadResult<ReplyTo<Request>> result{std::nullopt, std::move(error)};
    if (!result.error) result.reply = std::move(*reply);
    if (done) done(result);
  });
}

template <typename Request>
std::string Client::Write(Request request, OnWritten<Request> done) {
  static_assert(Rpc<Request>::kKind == RpcKind::kWrite, "this request is for Client::Read");
  const bool made_the_id = request.request_id().empty();
  if (made_the_id) request.set_request_id(NewRequestId());
  std::string id = request.request_id();
  auto reply = std::make_shared<ReplyTo<Request>>();
  detail::AnyWrite write{{Rpc<Request>::kPath, request.SerializeAsString(), reply},
                         id,
                         made_the_id,
                         request.validate_only(),
                         detail::PlayersOf(request),
                         [reply] { return reply->allowed(); }};
  detail::StartWrite(*caller_, std::move(write), [reply, id, done = std::move(done)](Outcome outcome, Error error) {
    WriteResult<ReplyTo<Request>> result{outcome, id, std::nullopt, std::move(error)};
    if (!result.error) result.reply = std::move(*reply);
    if (done) done(result);
  });
  return id;
}

}  // namespace tallykeep

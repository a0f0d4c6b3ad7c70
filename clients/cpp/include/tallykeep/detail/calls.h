// Calls with their types taken off, so that the templates in client.h stay small. Not for use by games.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tallykeep/results.h"
#include "tallykeep/v1/transaction_service.pb.h"

namespace tallykeep::detail {

class Caller;

struct AnyCall {
  std::string_view path;
  std::string request;
  // Is filled in by the attempt that succeeds.
  std::shared_ptr<google::protobuf::MessageLite> reply;
};

struct AnyWrite {
  AnyCall call;
  std::string request_id;
  bool made_the_id = false;
  bool is_preview = false;
  // Those who act in it.
  std::vector<v1::Player> players;
  // Reads the reply.
  std::function<bool()> is_allowed;
};

// With no error, the call's reply has been filled in.
using ReadDone = std::function<void(Error)>;
using WriteDone = std::function<void(Outcome, Error)>;

void StartRead(Caller& caller, AnyCall call, ReadDone done);

void StartWrite(Caller& caller, AnyWrite write, WriteDone done);

using SettleDone = std::function<void(ReadResult<v1::SettleRequestResponse>)>;

void StartSettling(Caller& caller, const v1::Player& player, const std::string& request_id, SettleDone done);

std::vector<v1::Player> PlayersOf(const v1::ExecuteRequest& request);

template <typename Request>
std::vector<v1::Player> PlayersOf(const Request& request) {
  return {request.player()};
}

}  // namespace tallykeep::detail

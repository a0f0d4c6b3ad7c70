// What carries a client's calls. grpc_transport.h has one. Write your own to use an engine's networking.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tallykeep/error.h"

namespace tallykeep {

using Clock = std::chrono::steady_clock;
using CallId = std::uint64_t;

struct Header {
  std::string name;
  // Printable ASCII.
  std::string value;
};

// One attempt: a request, which is answered by any number of messages and then a status.
struct Call {
  CallId id = 0;
  // Which of the transport's endpoints, from 0.
  std::size_t endpoint = 0;
  // Like "/tallykeep.v1.TransactionService/Execute".
  std::string path;
  std::vector<Header> headers;
  // An encoded message.
  std::string request;
  // To pass on to the server. A stream has none. The client cancels what takes too long by itself.
  std::optional<std::chrono::milliseconds> timeout;
};

// How a call ended.
struct CallStatus {
  // kUnavailable if the connection failed.
  Code code = Code::kOk;
  // The trailer "tallykeep-reason", if there is one.
  std::string reason;
  std::string message;
};

// A message of a call, or its end.
struct CallEvent {
  CallId id = 0;
  // When it arrived, which may be well before it is polled.
  Clock::time_point time;
  // An encoded message, unless this is the end.
  std::string message;
  std::optional<CallStatus> end;
};

// It is used by one thread at a time, and no method may block. It must not retry: the client does that.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // At least 1, and always the same.
  [[nodiscard]] virtual std::size_t EndpointCount() const = 0;

  virtual void Start(Call call) = 0;

  // The call may have ended already. Any further events of it are ignored.
  virtual void Cancel(CallId id) = 0;

  // All that has happened since the last poll, in order for each call.
  virtual std::vector<CallEvent> Poll() = 0;
};

}  // namespace tallykeep

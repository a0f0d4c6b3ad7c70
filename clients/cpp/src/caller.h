// What a client and its mirrors share: single attempts, and timers.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "credentials.h"
#include "tallykeep/options.h"
#include "tallykeep/transport.h"

namespace tallykeep::detail {

struct Attempt {
  // Its id, endpoint and authorization are filled in.
  Call call;
  // It fails if nothing comes for this long.
  Clock::duration longest_silence{};
  std::function<void(const CallEvent&)> on_message;
  // Is called once, unless the attempt is cancelled. Its error may be none. The time may be long before the tick.
  std::function<void(Error, Clock::time_point ended)> on_end;
};

// Every function that is given to it runs within Tick.
class Caller {
 public:
  Caller(std::unique_ptr<Transport> transport, Options options);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Credentials& credentials() const { return credentials_; }

  CallId Start(Attempt attempt);
  void Cancel(CallId id);
  // Cancels an attempt, and ends it with an error.
  void Abandon(CallId id, const Error& error);
  void After(Clock::duration pause, std::function<void()> action);

  void Tick();
  // Nothing more will run.
  void Close() { is_closed_ = true; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  // How many calls have not ended, each with all of its attempts.
  [[nodiscard]] std::size_t open_calls() const { return open_calls_; }
  void CountOpenedCall() { ++open_calls_; }
  void CountEndedCall() { --open_calls_; }

 private:
  struct Running {
    Attempt attempt;
    // None while it waits for a token.
    std::optional<Clock::time_point> deadline;
    std::size_t endpoint = 0;
    std::string authorization;

    [[nodiscard]] bool IsSent() const { return deadline.has_value(); }
  };

  void Send(CallId id, Running& running);
  void End(CallId id, const Error& error, Clock::time_point ended);
  void Deliver(const CallEvent& event);
  void EndSilentAttempts(Clock::time_point now);
  void RunTimers(Clock::time_point now);
  void ServeThoseWithoutToken(Clock::time_point now);
  [[nodiscard]] std::vector<CallId> Unsent() const;

  std::unique_ptr<Transport> transport_;
  Options options_;
  Credentials credentials_;
  // The client stays with one until it fails.
  std::size_t endpoint_;
  CallId last_id_ = 0;
  std::map<CallId, std::shared_ptr<Running>> running_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
  std::size_t open_calls_ = 0;
  bool is_ticking_ = false;
  bool is_closed_ = false;
};

}  // namespace tallykeep::detail

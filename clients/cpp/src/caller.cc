#include "caller.h"

#include <utility>
#include <vector>

#include "errors.h"
#include "retries.h"

namespace tallykeep::detail {

Caller::Caller(std::unique_ptr<Transport> transport, Options options)
    : transport_(std::move(transport)),
      options_(std::move(options)),
      credentials_(options_),
      // Many clients spread over the endpoints.
      endpoint_(
          static_cast<std::size_t>(RandomBetween(0, static_cast<std::int64_t>(transport_->EndpointCount()) - 1))) {}

CallId Caller::Start(Attempt attempt) {
  const CallId id = ++last_id_;
  const auto running = std::make_shared<Running>();
  running->attempt = std::move(attempt);
  running_[id] = running;
  if (!credentials_.NeedsToken()) Send(id, *running);
  return id;
}

void Caller::Send(CallId id, Running& running) {
  running.deadline = Clock::now() + running.attempt.longest_silence;
  running.endpoint = endpoint_;
  running.authorization = credentials_.authorization();
  Call call = std::move(running.attempt.call);
  call.id = id;
  call.endpoint = endpoint_;
  if (!running.authorization.empty()) call.headers.push_back({"authorization", running.authorization});
  transport_->Start(std::move(call));
}

void Caller::Cancel(CallId id) {
  const auto entry = running_.extract(id);
  if (entry && entry.mapped()->IsSent()) transport_->Cancel(id);
}

void Caller::End(CallId id, const Error& error, Clock::time_point ended) {
  const auto entry = running_.extract(id);
  if (!entry || is_closed_) return;
  const Running& running = *entry.mapped();
  // Later attempts keep off the endpoint or the token that failed.
  if (running.IsSent() && IsPassing(error) && endpoint_ == running.endpoint) {
    endpoint_ = (endpoint_ + 1) % transport_->EndpointCount();
  }
  if (error.code == Code::kUnauthenticated) credentials_.Discard(running.authorization);
  running.attempt.on_end(error, ended);
}

void Caller::Abandon(CallId id, const Error& error) {
  transport_->Cancel(id);
  End(id, error, Clock::now());
}

void Caller::After(Clock::duration pause, std::function<void()> action) {
  timers_.emplace(Clock::now() + pause, std::move(action));
}

void Caller::Tick() {
  if (std::exchange(is_ticking_, true)) return;
  // What arrived in time counts, however late the tick is, and however long its callbacks take.
  const Clock::time_point now = Clock::now();
  for (const CallEvent& event : transport_->Poll()) Deliver(event);
  EndSilentAttempts(now);
  RunTimers(now);
  ServeThoseWithoutToken(now);
  is_ticking_ = false;
}

void Caller::Deliver(const CallEvent& event) {
  const auto found = running_.find(event.id);
  if (found == running_.end() || is_closed_) return;
  if (event.end) {
    End(event.id, ErrorOf(*event.end), event.time);
    return;
  }
  // The callback may cancel its own attempt.
  const std::shared_ptr<Running> running = found->second;
  running->deadline = Clock::now() + running->attempt.longest_silence;
  running->attempt.on_message(event);
}

void Caller::EndSilentAttempts(Clock::time_point now) {
  std::vector<CallId> silent;
  for (const auto& [id, running] : running_) {
    if (running->deadline && *running->deadline <= now) silent.push_back(id);
  }
  for (const CallId id : silent) Abandon(id, NoAnswer("nothing came in time"));
}

void Caller::RunTimers(Clock::time_point now) {
  while (!is_closed_ && !timers_.empty() && timers_.begin()->first <= now) {
    timers_.extract(timers_.begin()).mapped()();
  }
}

void Caller::ServeThoseWithoutToken(Clock::time_point now) {
  if (is_closed_ || !credentials_.NeedsToken() || Unsent().empty()) return;
  const Error error = credentials_.Renew(now);
  for (const CallId id : Unsent()) {
    if (error) {
      End(id, error, now);
    } else if (!credentials_.NeedsToken()) {
      Send(id, *running_[id]);
    }
  }
}

std::vector<CallId> Caller::Unsent() const {
  std::vector<CallId> unsent;
  for (const auto& [id, running] : running_) {
    if (!running->IsSent()) unsent.push_back(id);
  }
  return unsent;
}

}  // namespace tallykeep::detail

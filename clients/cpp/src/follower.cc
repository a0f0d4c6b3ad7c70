#include "follower.h"

#include <utility>

#include "errors.h"

namespace tallykeep {

Mirror::~Mirror() { follower_->Stop(); }

const PlayerState& Mirror::state() const { return follower_->state(); }

namespace detail {

Follower::Follower(std::weak_ptr<Caller> caller, const v1::Player& player, MirrorCallbacks callbacks)
    : caller_(std::move(caller)), callbacks_(std::move(callbacks)), state_(player) {}

void Follower::Connect() {
  if (HasStopped()) return;
  // It outlives all that it is given to run.
  Caller& caller = *caller_.lock();
  v1::WatchPlayersRequest request;
  *request.add_players() = state_.player();
  request.set_cursor(cursor_);

  Attempt attempt;
  attempt.call.path = "/tallykeep.v1.TransactionService/WatchPlayers";
  attempt.call.headers.push_back({"tallykeep-heartbeat", "at-once"});
  attempt.call.request = request.SerializeAsString();
  attempt.longest_silence = 2 * caller.options().heartbeat + caller.options().attempt_timeout;
  attempt.on_message = [weak = weak_from_this(), &caller](const CallEvent& event) {
    if (const auto self = weak.lock()) self->Receive(caller, event);
  };
  attempt.on_end = [weak = weak_from_this(), &caller](const Error& error, Clock::time_point /*ended*/) {
    if (const auto self = weak.lock()) self->Reconnect(caller, error ? error : NoAnswer("the stream has ended"));
  };
  stream_ = caller.Start(std::move(attempt));
}

void Follower::Stop() {
  is_stopped_ = true;
  if (const auto caller = caller_.lock()) caller->Cancel(stream_);
}

bool Follower::HasStopped() const {
  const auto caller = caller_.lock();
  return is_stopped_ || !caller || caller->is_closed();
}

const PlayerState& Follower::state() {
  // A mirror that nobody keeps up must not look live.
  if (HasStopped() && state_.status_ != MirrorStatus::kFailed) {
    state_.status_ = MirrorStatus::kFailed;
    state_.error_ = {Reason::kOther, Code::kAborted, "the mirror's client has been destroyed"};
  }
  return state_;
}

void Follower::Receive(Caller& caller, const CallEvent& event) {
  if (frames_.empty()) first_frame_heard_ = event.time;
  v1::WatchPlayersResponse& frame = frames_.emplace_back();
  if (!frame.ParseFromString(event.message)) {
    caller.Abandon(stream_, NoAnswer("a frame cannot be read"));
    return;
  }
  if (frame.more()) return;

  if (!frame.cursor().empty()) cursor_ = frame.cursor();
  const std::optional<Update> update = state_.Apply(frames_, first_frame_heard_);
  frames_.clear();
  retries_ = Retries::OfMirror();
  if (update) Tell(*update);
  SetStatus(MirrorStatus::kLive, {});
}

void Follower::Reconnect(Caller& caller, const Error& error) {
  frames_.clear();
  const auto pause = retries_.PauseAfter(error, caller.credentials());
  if (pause) {
    caller.After(*pause, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->Connect();
    });
  }
  SetStatus(pause ? MirrorStatus::kReconnecting : MirrorStatus::kFailed, error);
}

void Follower::Tell(const Update& update) {
  if (callbacks_.on_update) callbacks_.on_update(update, state_);
  if (!callbacks_.on_action_limit_state_updated) return;
  for (const auto& [before, after] : update.usages) {
    if (after && !HasStopped()) {
      callbacks_.on_action_limit_state_updated(after->action_tag(), after->used_count(), after->remaining());
    }
  }
}

void Follower::SetStatus(MirrorStatus status, const Error& error) {
  const bool is_news = state_.status_ != status || state_.error_.reason != error.reason;
  state_.status_ = status;
  state_.error_ = error;
  if (is_news && callbacks_.on_status && !HasStopped()) callbacks_.on_status(state_);
}

}  // namespace detail
}  // namespace tallykeep

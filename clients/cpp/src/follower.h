// Keeps a watch open, and hands its updates to the state.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "caller.h"
#include "retries.h"
#include "tallykeep/mirror.h"
#include "tallykeep/v1/transaction_service.pb.h"

namespace tallykeep::detail {

// Its mirror owns it. What it gives the caller to run refers to it weakly.
class Follower : public std::enable_shared_from_this<Follower> {
 public:
  Follower(std::weak_ptr<Caller> caller, const v1::Player& player, MirrorCallbacks callbacks);

  void Connect();
  void Stop();
  const PlayerState& state();

 private:
  void Receive(Caller& caller, const CallEvent& event);
  void Reconnect(Caller& caller, const Error& error);
  void Tell(const Update& update);
  void SetStatus(MirrorStatus status, const Error& error);
  // A callback may have destroyed the mirror or the client.
  [[nodiscard]] bool HasStopped() const;

  std::weak_ptr<Caller> caller_;
  MirrorCallbacks callbacks_;
  PlayerState state_;
  Retries retries_ = Retries::OfMirror();
  CallId stream_ = 0;
  std::string cursor_;
  // The frames of an update that is not yet whole. They are lost with the stream, and sent again on the next.
  std::vector<v1::WatchPlayersResponse> frames_;
  Clock::time_point first_frame_heard_;
  bool is_stopped_ = false;
};

}  // namespace tallykeep::detail

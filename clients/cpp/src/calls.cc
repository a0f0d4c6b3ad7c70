// One call, attempt by attempt; and a write, up to the end of any doubt about it.
#include "tallykeep/detail/calls.h"

#include <utility>

#include "caller.h"
#include "errors.h"
#include "retries.h"

namespace tallykeep::detail {
namespace {

// How the attempts of a call ended.
struct Tried {
  // Of the last.
  Error error;
  // Whether any may have taken effect unseen.
  bool is_in_doubt = false;
};

// It is kept alive by whatever the caller will run next.
class RetriedCall : public std::enable_shared_from_this<RetriedCall> {
 public:
  using Done = std::function<void(const Tried&)>;

  // Gives up at a failure that comes after `patience` has passed, or just before.
  static void Start(Caller& caller, AnyCall call, std::chrono::milliseconds patience, Done done) {
    caller.CountOpenedCall();
    std::make_shared<RetriedCall>(caller, std::move(call), patience, std::move(done))->Try();
  }

  RetriedCall(Caller& caller, AnyCall call, std::chrono::milliseconds patience, Done done)
      : caller_(caller), call_(std::move(call)), patience_(patience), done_(std::move(done)) {}

 private:
  void Try() {
    const auto self = shared_from_this();
    const std::chrono::milliseconds timeout = caller_.options().attempt_timeout;
    Attempt attempt;
    attempt.call.path = call_.path;
    attempt.call.request = call_.request;
    attempt.call.timeout = timeout;
    attempt.longest_silence = timeout;
    attempt.on_message = [self](const CallEvent& event) {
      self->has_reply_ = self->call_.reply->ParseFromString(event.message);
    };
    attempt.on_end = [self](Error error, Clock::time_point ended) { self->Ended(std::move(error), ended); };
    has_reply_ = false;
    caller_.Start(std::move(attempt));
  }

  void Ended(Error error, Clock::time_point ended) {
    if (!error && !has_reply_) error = NoAnswer("the reply is missing, or cannot be read");
    is_in_doubt_ = is_in_doubt_ || LeavesDoubt(error);
    const auto pause = retries_.PauseAfter(error, caller_.credentials());
    // It counts up to the failure, not the tick, so that a game that has not ticked for a while gets one more attempt.
    const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(ended - began_);
    if (pause && elapsed + *pause <= patience_) {
      caller_.After(*pause, [self = shared_from_this()] { self->Try(); });
      return;
    }
    caller_.CountEndedCall();
    done_({std::move(error), is_in_doubt_});
  }

  Caller& caller_;
  AnyCall call_;
  std::chrono::milliseconds patience_;
  Done done_;
  Clock::time_point began_ = Clock::now();
  Retries retries_ = Retries::OfCall();
  bool has_reply_ = false;
  bool is_in_doubt_ = false;
};

// Whether it says what was committed under the request's id.
bool TellsOfItsId(const Error& error) {
  return error.reason == Reason::kResultPruned || error.reason == Reason::kRequestIdReused;
}

class SettledWrite : public std::enable_shared_from_this<SettledWrite> {
 public:
  SettledWrite(Caller& caller, AnyWrite write, WriteDone done)
      : caller_(caller), write_(std::move(write)), done_(std::move(done)) {}

  void Send() {
    const auto sent = [self = shared_from_this()](const Tried& tried) { self->Sent(tried); };
    RetriedCall::Start(caller_, write_.call, caller_.options().give_up_after, sent);
  }

 private:
  void Sent(const Tried& tried) {
    last_error_ = tried.error;
    if (MustBeSettled(tried)) {
      SettleThrough(0);
    } else {
      Finish(tried.error);
    }
  }

  [[nodiscard]] bool MustBeSettled(const Tried& tried) const {
    // A request that names nobody is no valid one.
    if (write_.is_preview || write_.players.empty()) return false;
    // A refusal is not remembered, so an earlier attempt that is still on its way could yet succeed.
    if (!tried.error) return !write_.is_allowed() && tried.is_in_doubt;
    if (TellsOfItsId(tried.error)) return false;
    // Even if no attempt of this call got through, the game may have sent the id before.
    return IsPassing(tried.error) || tried.is_in_doubt;
  }

  // Settles the request through the first of its accounts that is not erased.
  void SettleThrough(std::size_t player) {
    StartSettling(caller_, write_.players[player], write_.request_id,
                  [self = shared_from_this(), player](const auto& settled) { self->Settled(settled, player); });
  }

  void Settled(const ReadResult<v1::SettleRequestResponse>& settled, std::size_t player) {
    const Reason reason = settled.error.reason;
    if (settled.reply && settled.reply->committed()) {
      FetchReply();
    } else if (settled.reply || reason == Reason::kInvalidField) {
      // If the player or the id is wrong, then so was the write's, and no replica can have taken it.
      Finish(last_error_);
    } else if (reason == Reason::kAccountErased && player + 1 < write_.players.size()) {
      SettleThrough(player + 1);
    } else {
      done_(Outcome::kUnknown, settled.error);
    }
  }

  // Settling does not give the reply, but a replay does.
  void FetchReply() {
    const auto replayed = [self = shared_from_this()](const Tried& tried) { self->Replayed(tried.error); };
    RetriedCall::Start(caller_, write_.call, caller_.options().settle_within, replayed);
  }

  void Replayed(const Error& error) {
    if (!error || TellsOfItsId(error)) {
      Finish(error);
    } else {
      // What was committed under the game's id may have been other operations.
      done_(write_.made_the_id ? Outcome::kApplied : Outcome::kUnknown, error);
    }
  }

  // With an answer that is in no doubt.
  void Finish(const Error& error) {
    const bool is_applied = error ? error.reason == Reason::kResultPruned : !write_.is_preview && write_.is_allowed();
    done_(is_applied ? Outcome::kApplied : Outcome::kNotApplied, error);
  }

  Caller& caller_;
  AnyWrite write_;
  WriteDone done_;
  Error last_error_;
};

}  // namespace

void StartRead(Caller& caller, AnyCall call, ReadDone done) {
  RetriedCall::Start(caller, std::move(call), caller.options().give_up_after,
                     [done = std::move(done)](const Tried& tried) { done(tried.error); });
}

void StartWrite(Caller& caller, AnyWrite write, WriteDone done) {
  std::make_shared<SettledWrite>(caller, std::move(write), std::move(done))->Send();
}

void StartSettling(Caller& caller, const v1::Player& player, const std::string& request_id, SettleDone done) {
  v1::SettleRequestRequest request;
  *request.mutable_player() = player;
  request.set_request_id(request_id);
  auto reply = std::make_shared<v1::SettleRequestResponse>();
  AnyCall call{"/tallykeep.v1.TransactionService/SettleRequest", request.SerializeAsString(), reply};
  RetriedCall::Start(caller, std::move(call), caller.options().settle_within,
                     [reply, done = std::move(done)](const Tried& tried) {
                       done({tried.error ? std::nullopt : std::optional(std::move(*reply)), tried.error});
                     });
}

std::vector<v1::Player> PlayersOf(const v1::ExecuteRequest& request) {
  std::vector<v1::Player> players;
  for (const v1::Operation& operation : request.operations()) {
    switch (operation.operation_case()) {
#define TALLYKEEP_OPERATION(name, field)           \
  case v1::Operation::k##name:                     \
    players.push_back(operation.field().player()); \
    break;
#include "tallykeep/operations.inc"
#undef TALLYKEEP_OPERATION
      case v1::Operation::OPERATION_NOT_SET:
        break;
    }
  }
  return players;
}

}  // namespace tallykeep::detail

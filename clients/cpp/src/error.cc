#include "tallykeep/error.h"

#include <array>
#include <utility>

#include "errors.h"

namespace tallykeep {
namespace {

struct NamedReason {
  Reason reason;
  std::string_view name;
};

constexpr std::array kReasons = {
    NamedReason{Reason::kInvalidField, "INVALID_FIELD"},
    NamedReason{Reason::kBadEncoding, "BAD_ENCODING"},
    NamedReason{Reason::kTooLarge, "TOO_LARGE"},
    NamedReason{Reason::kNotFound, "NOT_FOUND"},
    NamedReason{Reason::kRequestIdReused, "REQUEST_ID_REUSED"},
    NamedReason{Reason::kResultPruned, "RESULT_PRUNED"},
    NamedReason{Reason::kNoTestClock, "NO_TEST_CLOCK"},
    NamedReason{Reason::kNoTokenSecret, "NO_TOKEN_SECRET"},
    NamedReason{Reason::kAccountErased, "ACCOUNT_ERASED"},
    NamedReason{Reason::kUpgradeNotFinished, "UPGRADE_NOT_FINISHED"},
    NamedReason{Reason::kNoFiles, "NO_FILES"},
    NamedReason{Reason::kNoCredentials, "NO_CREDENTIALS"},
    NamedReason{Reason::kBadCredentials, "BAD_CREDENTIALS"},
    NamedReason{Reason::kTokenInvalid, "TOKEN_INVALID"},
    NamedReason{Reason::kTokenExpired, "TOKEN_EXPIRED"},
    NamedReason{Reason::kNotGranted, "NOT_GRANTED"},
    NamedReason{Reason::kNoSuchRpc, "NO_SUCH_RPC"},
    NamedReason{Reason::kOverloaded, "OVERLOADED"},
    NamedReason{Reason::kPlayerRate, "PLAYER_RATE"},
    NamedReason{Reason::kPlayerStreams, "PLAYER_STREAMS"},
    NamedReason{Reason::kRepliesUnread, "REPLIES_UNREAD"},
    NamedReason{Reason::kAccountBusy, "ACCOUNT_BUSY"},
    NamedReason{Reason::kEconomyOpening, "ECONOMY_OPENING"},
    NamedReason{Reason::kUpgradeBlocked, "UPGRADE_BLOCKED"},
    NamedReason{Reason::kDatabaseAway, "DATABASE_AWAY"},
    NamedReason{Reason::kShardAway, "SHARD_AWAY"},
    NamedReason{Reason::kStopping, "STOPPING"},
    NamedReason{Reason::kTimeout, "TIMEOUT"},
    NamedReason{Reason::kInternal, "INTERNAL"},
    NamedReason{Reason::kNoAnswer, "NO_ANSWER"},
    NamedReason{Reason::kNoToken, "NO_TOKEN"},
    NamedReason{Reason::kOther, "OTHER"},
};

Reason ReasonNamed(std::string_view name) {
  for (const NamedReason& known : kReasons) {
    if (known.name == name) return known.reason;
  }
  return Reason::kOther;
}

}  // namespace

std::string_view NameOf(Reason reason) {
  for (const NamedReason& known : kReasons) {
    if (known.reason == reason) return known.name;
  }
  return "NONE";
}

bool IsPassing(const Error& error) {
  switch (error.code) {
    case Code::kCancelled:
    case Code::kDeadlineExceeded:
    case Code::kInternal:
    case Code::kResourceExhausted:
    case Code::kUnavailable:
    case Code::kUnknown:
      return true;
    default:
      return false;
  }
}

namespace detail {

Error ErrorOf(const CallStatus& status) {
  if (status.code == Code::kOk) return {};
  Error error{ReasonNamed(status.reason), status.code, status.message};
  if (status.reason.empty() && IsPassing(error)) error.reason = Reason::kNoAnswer;
  return error;
}

Error NoAnswer(std::string message) { return {Reason::kNoAnswer, Code::kUnavailable, std::move(message)}; }

Error NoToken(const std::string& cause) {
  return {Reason::kNoToken, Code::kUnavailable, "there is no player token: " + cause};
}

bool LeavesDoubt(const Error& error) {
  switch (error.reason) {
    case Reason::kDatabaseAway:
    case Reason::kShardAway:
    case Reason::kInternal:
    case Reason::kNoAnswer:
    case Reason::kOther:
    case Reason::kStopping:
    case Reason::kTimeout:
      return true;
    default:
      return false;
  }
}

}  // namespace detail
}  // namespace tallykeep

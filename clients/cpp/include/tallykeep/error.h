// Why a call failed.
#pragma once

#include <string>
#include <string_view>

namespace tallykeep {

// gRPC's status codes, with their numbers.
enum class Code {
  kOk = 0,
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

// What kind of error it is. Later releases add reasons.
enum class Reason {
  // There is no error.
  kNone,
  // A field is wrong, or past a stated limit.
  kInvalidField,
  // The server cannot decode the request, as when its text is not UTF-8.
  kBadEncoding,
  // The request is larger than the limit.
  kTooLarge,
  // The request names an unknown tag, definition, currency or the like.
  kNotFound,
  // The id was used for other operations.
  kRequestIdReused,
  // The request took effect, but its reply can no longer be repeated.
  kResultPruned,
  // The server has no test clock.
  kNoTestClock,
  // The server has no secret to sign player tokens with.
  kNoTokenSecret,
  // The account of a request to settle was erased.
  kAccountErased,
  // This needs tallykeep upgrade finish.
  kUpgradeNotFinished,
  // The catalog version was stored without its files.
  kNoFiles,
  // The server wants a key or a player token.
  kNoCredentials,
  // The server does not know this key, or did not sign this token.
  kBadCredentials,
  // The player token's claims are wrong.
  kTokenInvalid,
  // The player token has expired.
  kTokenExpired,
  // The role or the player may not do this.
  kNotGranted,
  // The server is too old to have this RPC.
  kNoSuchRpc,
  // The replica is too busy.
  kOverloaded,
  // The player makes too many calls.
  kPlayerRate,
  // The player has too many streams open.
  kPlayerStreams,
  // The caller has too many replies that it has not read.
  kRepliesUnread,
  // Another database session keeps the account locked.
  kAccountBusy,
  // The opening supply is still being counted.
  kEconomyOpening,
  // Another database session keeps the upgrade from finishing.
  kUpgradeBlocked,
  // The database is unreachable, or takes no writes.
  kDatabaseAway,
  // The database worker that has a shard which the call needs is down.
  kShardAway,
  // The replica is stopping.
  kStopping,
  // The call took the replica too long.
  kTimeout,
  // The server's log has the cause.
  kInternal,
  // No replica answered in time, or the connection broke.
  kNoAnswer,
  // Your source of player tokens gave none.
  kNoToken,
  // A reason of a later release, or an error that did not come from Tallykeep.
  kOther,
};

// As the API spells it, like "INVALID_FIELD".
std::string_view NameOf(Reason reason);

// A call was wrong, or could not be answered. A refusal is not an error.
struct Error {
  // What programs rely on.
  Reason reason = Reason::kNone;
  Code code = Code::kOk;
  // For developers and logs. Do not parse it.
  std::string message;

  explicit operator bool() const { return reason != Reason::kNone; }
};

// Whether the same call may succeed later, or at another replica.
bool IsPassing(const Error& error);

}  // namespace tallykeep

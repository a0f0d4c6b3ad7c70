// Which RPC each request belongs to.
#pragma once

#include <string_view>

#include "tallykeep/v1/auth_service.pb.h"
#include "tallykeep/v1/transaction_service.pb.h"

namespace tallykeep {

enum class RpcKind {
  // Changes nothing: Get..., List..., CanUseAction and CreatePlayerToken.
  kRead,
  // Execute, and every RPC that can be one of its operations.
  kWrite,
};

// Is defined for the request of each read and each write.
template <typename Request>
struct Rpc;

template <typename Request>
using ReplyTo = typename Rpc<Request>::Reply;

#define TALLYKEEP_RPC(service, name, kind)                                         \
  template <>                                                                      \
  struct Rpc<v1::name##Request> {                                                  \
    using Reply = v1::name##Response;                                              \
    static constexpr RpcKind kKind = RpcKind::kind;                                \
    static constexpr std::string_view kPath = "/tallykeep.v1." #service "/" #name; \
  };
// The build makes this list from the protos.
#include "tallykeep/rpcs.inc"
#undef TALLYKEEP_RPC

}  // namespace tallykeep

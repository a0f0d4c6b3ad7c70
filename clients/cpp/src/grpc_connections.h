// The gRPC transport's connections to one endpoint.
#pragma once

#include <grpcpp/generic/generic_stub.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tallykeep/grpc_transport.h"

namespace tallykeep::detail {

struct Endpoint {
  std::string host_and_port;
  bool has_tls = false;
};

std::optional<Endpoint> ParseEndpoint(const std::string& url);

// Each connection opens when it is first used, and again after it breaks.
class Connections {
 public:
  Connections(Endpoint endpoint, GrpcOptions options) : endpoint_(std::move(endpoint)), options_(std::move(options)) {}

  grpc::GenericStub& ForCall();
  // Hold it for as long as the stream is open.
  std::shared_ptr<grpc::GenericStub> ForStream();

 private:
  Endpoint endpoint_;
  GrpcOptions options_;
  std::vector<std::shared_ptr<grpc::GenericStub>> all_;
};

}  // namespace tallykeep::detail

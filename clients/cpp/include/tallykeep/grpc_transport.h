// The transport that uses gRPC. Link Tallykeep::grpc for it.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "tallykeep/transport.h"

namespace tallykeep {

struct GrpcOptions {
  // Each is a replica or a load balancer, like "http://10.0.0.5:50051", or "https://" for TLS.
  std::vector<std::string> endpoints;
  // Certificates to trust, as PEM text, in place of those that gRPC finds. Every endpoint must then be "https://".
  std::string ca_certificate;
  // A connection that has been silent for this long is pinged, and closed if that is not answered in time. With the
  // default heartbeat, one that carries a mirror is never pinged.
  std::chrono::duration<int, std::milli> ping_after = std::chrono::seconds(20);
  std::chrono::duration<int, std::milli> ping_timeout = std::chrono::seconds(5);
};

// Returns null if the options are wrong, and says why in `problem`.
//
// The transport has a thread of its own, on which none of your code runs. Its destructor waits for that thread.
std::unique_ptr<Transport> MakeGrpcTransport(const GrpcOptions& options, std::string& problem);

}  // namespace tallykeep

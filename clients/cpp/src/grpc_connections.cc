#include "grpc_connections.h"

#include <grpcpp/grpcpp.h>

namespace tallykeep::detail {
namespace {

// A proxy may allow as few as 100 streams on a connection. The first connection's others are for calls.
constexpr long kMirrorsPerConnection = 64;

std::shared_ptr<grpc::GenericStub> Connect(const Endpoint& endpoint, const GrpcOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Or channels to one address would share one connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // By default gRPC comes to wait two minutes before it tries a replica again.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, options.ping_after.count());
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, options.ping_timeout.count());
  // Newer versions wait for this one instead. Their headers have no name for it.
  arguments.SetInt("grpc.http2.ping_timeout_ms", options.ping_timeout.count());
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  grpc::SslCredentialsOptions tls;
  tls.pem_root_certs = options.ca_certificate;
  const auto credentials = endpoint.has_tls ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials();
  return std::make_shared<grpc::GenericStub>(
      grpc::CreateCustomChannel("dns:///" + endpoint.host_and_port, credentials, arguments));
}

}  // namespace

std::optional<Endpoint> ParseEndpoint(const std::string& url) {
  const std::size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string::npos;
  const std::string scheme = has_scheme ? url.substr(0, scheme_end) : "http";
  std::string address = has_scheme ? url.substr(scheme_end + 3) : url;
  if (!address.empty() && address.back() == '/') address.pop_back();
  if (scheme != "http" && scheme != "https") return std::nullopt;
  if (address.empty() || address.find_first_of("/ \t\r\n") != std::string::npos) return std::nullopt;
  // gRPC would take 443 with either scheme.
  const bool has_port = address.back() != ']' && address.find(':') != std::string::npos;
  if (!has_port && scheme == "http") address += ":80";
  return Endpoint{address, scheme == "https"};
}

grpc::GenericStub& Connections::ForCall() {
  if (all_.empty()) all_.push_back(Connect(endpoint_, options_));
  return *all_.front();
}

std::shared_ptr<grpc::GenericStub> Connections::ForStream() {
  for (const auto& connection : all_) {
    const long mirrors = connection.use_count() - 1;
    if (mirrors < kMirrorsPerConnection) return connection;
  }
  return all_.emplace_back(Connect(endpoint_, options_));
}

}  // namespace tallykeep::detail

#include "tallykeep/grpc_transport.h"

#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace tallykeep {
namespace {

// Streams are not read while this much waits for the game's next tick. The server then holds the rest back.
constexpr std::size_t kMostWaitingBytes = std::size_t{4} << 20;

struct Endpoint {
  std::string host_and_port;
  bool has_tls = false;
};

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

grpc::GenericStub Connect(const Endpoint& endpoint, const GrpcOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // By default gRPC comes to wait two minutes before it tries a replica again.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, options.ping_after.count());
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, options.ping_timeout.count());
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  grpc::SslCredentialsOptions tls;
  tls.pem_root_certs = options.ca_certificate;
  const auto credentials = endpoint.has_tls ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials();
  return grpc::GenericStub(grpc::CreateCustomChannel("dns:///" + endpoint.host_and_port, credentials, arguments));
}

// What a call waits for. It has at most one operation under way, whose tag is the call itself.
enum class Step { kStart, kWrite, kRead, kPoll, kFinish };

struct GrpcCall {
  Call call;
  Step step = Step::kStart;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  grpc::ByteBuffer buffer;
  grpc::Status status;
};

std::string TextOf(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  // It fails only for a buffer that holds no message, and a read that succeeds leaves one.
  static_cast<void>(buffer.Dump(&slices));
  std::string text;
  text.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) text.append(slice.begin(), slice.end());
  return text;
}

CallStatus StatusOf(const GrpcCall& call) {
  CallStatus status{static_cast<Code>(call.status.error_code()), "", call.status.error_message()};
  const auto& trailers = call.context.GetServerTrailingMetadata();
  if (const auto reason = trailers.find("tallykeep-reason"); reason != trailers.end()) {
    status.reason.assign(reason->second.data(), reason->second.size());
  }
  return status;
}

// What the game's thread has asked of the worker.
struct Orders {
  std::vector<Call> starts;
  std::vector<CallId> cancellations;
  bool stop = false;
};

// All of gRPC's work, from resolving names to encrypting, is done on a worker thread.
class GrpcTransport final : public Transport {
 public:
  GrpcTransport(std::vector<Endpoint> endpoints, GrpcOptions options)
      : endpoints_(std::move(endpoints)), options_(std::move(options)), worker_([this] { Work(); }) {}

  ~GrpcTransport() override {
    {
      const std::lock_guard lock(mutex_);
      orders_.stop = true;
      WakeWorker();
    }
    worker_.join();
  }

  [[nodiscard]] std::size_t EndpointCount() const override { return endpoints_.size(); }

  void Start(Call call) override {
    const std::lock_guard lock(mutex_);
    orders_.starts.push_back(std::move(call));
    WakeWorker();
  }

  void Cancel(CallId id) override {
    const std::lock_guard lock(mutex_);
    orders_.cancellations.push_back(id);
    WakeWorker();
  }

  std::vector<CallEvent> Poll() override {
    const std::lock_guard lock(mutex_);
    if (std::exchange(waiting_bytes_, 0) > kMostWaitingBytes) WakeWorker();
    return std::exchange(events_, {});
  }

 private:
  // Needs the mutex.
  void WakeWorker() {
    if (!std::exchange(is_alarm_set_, true)) alarm_.Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &alarm_);
  }

  void Work() {
    for (const Endpoint& endpoint : endpoints_) stubs_.push_back(Connect(endpoint, options_));
    void* tag = nullptr;
    bool succeeded = false;
    while (!(is_stopping_ && calls_.empty()) && queue_.Next(&tag, &succeeded)) {
      if (tag == &alarm_) {
        FollowOrders();
      } else {
        Advance(*static_cast<GrpcCall*>(tag), succeeded);
      }
    }
    stubs_.clear();
    queue_.Shutdown();
    while (queue_.Next(&tag, &succeeded)) {
    }
  }

  void FollowOrders() {
    Orders orders;
    {
      const std::lock_guard lock(mutex_);
      orders = std::exchange(orders_, {});
      is_alarm_set_ = false;
    }
    is_stopping_ = orders.stop;
    for (Call& call : orders.starts) Begin(std::move(call));
    for (const CallId id : orders.cancellations) {
      if (const auto found = calls_.find(id); found != calls_.end()) found->second.context.TryCancel();
    }
    if (is_stopping_) {
      for (auto& [id, call] : calls_) call.context.TryCancel();
    }
    for (GrpcCall* call : std::exchange(paused_, {})) Read(*call);
  }

  void Begin(Call wanted) {
    GrpcCall& call = calls_[wanted.id];
    call.call = std::move(wanted);
    for (const Header& header : call.call.headers) call.context.AddMetadata(header.name, header.value);
    if (call.call.timeout) call.context.set_deadline(std::chrono::system_clock::now() + *call.call.timeout);
    call.stream = stubs_[call.call.endpoint].PrepareCall(&call.context, call.call.path, &queue_);
    call.stream->StartCall(&call);
  }

  void Advance(GrpcCall& call, bool succeeded) {
    if (call.step == Step::kFinish) {
      const CallId id = call.call.id;
      Report({id, Clock::now(), "", StatusOf(call)});
      calls_.erase(id);
    } else if (call.step == Step::kWrite) {
      // The server may have answered before it had all of the request.
      Read(call);
    } else if (!succeeded) {
      call.step = Step::kFinish;
      call.stream->Finish(&call.status, &call);
    } else if (call.step == Step::kStart) {
      const grpc::Slice request(call.call.request);
      call.step = Step::kWrite;
      call.stream->WriteLast(grpc::ByteBuffer(&request, 1), {}, &call);
    } else {
      Report({call.call.id, Clock::now(), TextOf(call.buffer), std::nullopt});
      Read(call);
    }
  }

  void Read(GrpcCall& call) {
    const bool is_stream = !call.call.timeout;
    if (is_stream && !is_stopping_ && TooMuchWaits()) {
      call.step = Step::kPoll;
      paused_.push_back(&call);
    } else {
      call.step = Step::kRead;
      call.stream->Read(&call.buffer, &call);
    }
  }

  void Report(CallEvent event) {
    const std::lock_guard lock(mutex_);
    waiting_bytes_ += sizeof(event) + event.message.size();
    events_.push_back(std::move(event));
  }

  bool TooMuchWaits() {
    const std::lock_guard lock(mutex_);
    return waiting_bytes_ > kMostWaitingBytes;
  }

  const std::vector<Endpoint> endpoints_;
  const GrpcOptions options_;
  grpc::CompletionQueue queue_;

  // Guards the five below.
  std::mutex mutex_;
  grpc::Alarm alarm_;
  bool is_alarm_set_ = false;
  Orders orders_;
  std::vector<CallEvent> events_;
  std::size_t waiting_bytes_ = 0;

  // The worker's alone.
  std::vector<grpc::GenericStub> stubs_;
  std::map<CallId, GrpcCall> calls_;
  std::vector<GrpcCall*> paused_;
  bool is_stopping_ = false;

  // It starts last, when all that it uses is there.
  std::thread worker_;
};

}  // namespace

std::unique_ptr<Transport> MakeGrpcTransport(const GrpcOptions& options, std::string& problem) {
  std::vector<Endpoint> endpoints;
  for (const std::string& url : options.endpoints) {
    std::optional<Endpoint> endpoint = ParseEndpoint(url);
    if (!endpoint) {
      problem = "the endpoint \"" + url + "\" is not like http://HOST:PORT or https://HOST:PORT";
      return nullptr;
    }
    endpoints.push_back(*std::move(endpoint));
  }
  if (endpoints.empty()) {
    problem = "there must be an endpoint";
    return nullptr;
  }
  return std::make_unique<GrpcTransport>(std::move(endpoints), options);
}

}  // namespace tallykeep

#include "tallykeep/grpc_transport.h"

#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "grpc_connections.h"

namespace tallykeep {
namespace {

// Streams are not read while this much waits for the game's next tick. The server then holds the rest back.
constexpr std::size_t kMostWaitingBytes = std::size_t{4} << 20;

// What a call waits for. It has at most one operation under way, whose tag is the call itself.
enum class Step { kStart, kWrite, kRead, kPoll, kFinish };

struct GrpcCall {
  Call call;
  Step step = Step::kStart;
  // Only a stream holds its connection.
  std::shared_ptr<grpc::GenericStub> connection;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  grpc::ByteBuffer buffer;
  grpc::Status status;
};

bool IsStream(const GrpcCall& call) { return !call.call.timeout; }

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
  explicit GrpcTransport(std::vector<detail::Connections> endpoints)
      : endpoint_count_(endpoints.size()), endpoints_(std::move(endpoints)), worker_([this] { Work(); }) {}

  ~GrpcTransport() override {
    {
      const std::lock_guard lock(mutex_);
      orders_.stop = true;
      WakeWorker();
    }
    worker_.join();
  }

  [[nodiscard]] std::size_t EndpointCount() const override { return endpoint_count_; }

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
    void* tag = nullptr;
    bool succeeded = false;
    while (!(is_stopping_ && calls_.empty()) && queue_.Next(&tag, &succeeded)) {
      if (tag == &alarm_) {
        FollowOrders();
      } else {
        Advance(*static_cast<GrpcCall*>(tag), succeeded);
      }
    }
    endpoints_.clear();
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
    detail::Connections& connections = endpoints_[call.call.endpoint];
    if (IsStream(call)) call.connection = connections.ForStream();
    grpc::GenericStub& stub = call.connection ? *call.connection : connections.ForCall();
    call.stream = stub.PrepareCall(&call.context, call.call.path, &queue_);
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
    if (IsStream(call) && !is_stopping_ && TooMuchWaits()) {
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

  const std::size_t endpoint_count_;
  grpc::CompletionQueue queue_;

  // Guards the five below.
  std::mutex mutex_;
  grpc::Alarm alarm_;
  bool is_alarm_set_ = false;
  Orders orders_;
  std::vector<CallEvent> events_;
  std::size_t waiting_bytes_ = 0;

  // The worker's alone.
  std::vector<detail::Connections> endpoints_;
  std::map<CallId, GrpcCall> calls_;
  std::vector<GrpcCall*> paused_;
  bool is_stopping_ = false;

  // It starts last, when all that it uses is there.
  std::thread worker_;
};

}  // namespace

std::unique_ptr<Transport> MakeGrpcTransport(const GrpcOptions& options, std::string& problem) {
  const bool has_certificate = !options.ca_certificate.empty();
  if (has_certificate && options.ca_certificate.find("-----BEGIN CERTIFICATE") == std::string::npos) {
    problem = "ca_certificate must be a certificate's PEM text";
    return nullptr;
  }
  std::vector<detail::Connections> endpoints;
  for (const std::string& url : options.endpoints) {
    std::optional<detail::Endpoint> endpoint = detail::ParseEndpoint(url);
    if (!endpoint) {
      problem = "the endpoint \"" + url + "\" is not like http://HOST:PORT or https://HOST:PORT";
      return nullptr;
    }
    if (has_certificate && !endpoint->has_tls) {
      problem = "the endpoint \"" + url + "\" must be https://, since there is a ca_certificate";
      return nullptr;
    }
    endpoints.emplace_back(*std::move(endpoint), options);
  }
  if (endpoints.empty()) {
    problem = "there must be an endpoint";
    return nullptr;
  }
  return std::make_unique<GrpcTransport>(std::move(endpoints));
}

}  // namespace tallykeep

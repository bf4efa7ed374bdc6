#include "service/kernels.hpp"

#include "core/codec.hpp"
#include "service/compile_task.hpp"
#include "service/explain.hpp"
#include "service/link_task.hpp"
#include "service/offload.hpp"
#include "service/resolver.hpp"

namespace kiln {
namespace {

using SharedProduct = std::shared_ptr<const Product>;

constexpr std::size_t disk_threads = 4;
/// A larger source is not hashed on an I/O thread, and so never answered from memory.
constexpr std::size_t largest_hot_source = 512 * 1024;

Error gone(const Handle& handle) {
  return {ErrorCode::handle_gone,
          concat(to_string(handle), " is not in the cache; compile or link it again")};
}

Task to_task(const Tenant& tenant, LinkTask link) {
  return {.kind = JobKind::link,
          .tenant = tenant,
          .key = link.key,
          .toolkit = link.toolkit->fingerprint,
          .label = std::move(link.label),
          .make_job = [make_job = std::move(link.make_job)]() -> Result<worker::Job> {
            auto job = make_job();
            if (!job) return job.error();
            return *std::move(job);
          }};
}

Result<protocol::Reply> labelled(Result<protocol::Reply> reply,
                                 const protocol::LinkRequest& request) {
  if (!reply) return with_labels(reply.error(), labels_of(request));
  if (auto* answer = std::get_if<protocol::Answer>(&*reply); answer && !answer->log.empty()) {
    answer->log = with_labels(answer->log, labels_of(request));
  }
  return reply;
}

}  // namespace

struct Kernels::Parts {
  Parts(const WorkerSettings& settings, Store& the_store, Activity& activity)
      : store{the_store},
        toolkits{settings, activity},
        jobs{settings, toolkits, store, activity},
        resolver{jobs, store, activity, disk} {}

  KeyBuilder request_key(const Tenant& tenant) const {
    KeyBuilder key;
    key.add("tenant", tenant.name).add("toolkits", std::to_string(toolkits.generation()));
    return key;
  }

  Store& store;
  Toolkits toolkits;
  CompilePlanner planner{store};
  Jobs jobs;
  boost::asio::thread_pool disk{disk_threads};
  boost::asio::thread_pool launcher{1};  // A toolkit takes too long to start for a disk thread.
  Resolver resolver;
  LruCache<std::string, SharedProduct> products{Resolver::memory_bytes, Resolver::memory_span};
};

Kernels::Kernels(std::unique_ptr<Parts> parts) : parts_{std::move(parts)} {}

Kernels::~Kernels() = default;

Result<std::unique_ptr<Kernels>> Kernels::start(const WorkerSettings& settings, Store& store,
                                                Activity& activity) {
  auto parts = std::make_unique<Parts>(settings, store, activity);
  if (auto started = parts->toolkits.start(); !started) return started.error();
  return std::unique_ptr<Kernels>{new Kernels{std::move(parts)}};
}

Kernels::Awaitable<protocol::Reply> Kernels::compile(Tenant tenant,
                                                     protocol::CompileRequest request) {
  protocol::Envelope envelope = std::exchange(request.envelope, {});
  std::optional<RequestDigest> digest;
  if (request.inputs.source.size() <= largest_hot_source) {
    digest = parts_->request_key(tenant).add("compile", encode(request)).finish<RequestDigest>();
    if (auto answer = parts_->resolver.recall(*digest, envelope)) co_return *std::move(answer);
  }
  const auto plan = [&]() -> Resolver::Plan {
    auto planned = parts_->planner.plan(tenant, std::move(request), *parts_->toolkits.list());
    if (!planned) return planned.error();
    if (auto* compile = std::get_if<CompileTask>(&*planned)) return std::move(compile->task);
    return std::get<protocol::Need>(*std::move(planned));
  };
  co_return co_await parts_->resolver.resolve(tenant, digest, std::move(envelope), plan);
}

Kernels::Awaitable<protocol::Reply> Kernels::link(Tenant tenant, protocol::LinkRequest request) {
  protocol::Envelope envelope = std::exchange(request.envelope, {});
  const auto digest =
      parts_->request_key(tenant).add("link", encode(request)).finish<RequestDigest>();
  if (auto answer = parts_->resolver.recall(digest, envelope)) {
    co_return labelled(*std::move(answer), request);
  }

  const auto plan = [&]() -> Resolver::Plan {
    const Toolkits::List toolkits = parts_->toolkits.list();
    auto planned = plan_link(parts_->store, tenant, request, *toolkits);
    if (!planned) return planned.error();
    if (auto* link = std::get_if<LinkTask>(&*planned)) return to_task(tenant, std::move(*link));
    return std::get<protocol::Need>(*std::move(planned));
  };
  auto reply = co_await parts_->resolver.resolve(tenant, digest, std::move(envelope), plan);
  co_return labelled(std::move(reply), request);
}

Kernels::Awaitable<protocol::ExplainReply> Kernels::explain(Tenant tenant,
                                                            protocol::CompileRequest request) {
  const auto work = [&]() -> Result<protocol::ExplainReply> {
    const auto stored = store_blobs(parts_->store, tenant, std::move(request.envelope.blobs));
    if (!stored) return stored.error();
    auto planned = parts_->planner.plan(tenant, std::move(request), *parts_->toolkits.list());
    if (!planned) return planned.error();
    if (auto* need = std::get_if<protocol::Need>(&*planned)) return std::move(*need);
    return kiln::explain(parts_->store, std::get<CompileTask>(*planned));
  };
  co_return co_await offload(parts_->disk, work);
}

Kernels::Awaitable<SharedProduct> Kernels::product(Tenant tenant, Handle handle) {
  const std::string key = entry_key(EntryKind::record, tenant, handle);
  if (auto recent = parts_->products.find(key)) co_return *std::move(recent);

  const auto read = [&]() -> Result<SharedProduct> {
    auto stored = parts_->store.product(tenant, handle);
    if (!stored) return gone(handle);
    auto shared = std::make_shared<const Product>(*std::move(stored));
    parts_->products.put(key, shared, shared->bytes.size() + 1024);
    return shared;
  };
  co_return co_await offload(parts_->disk, read);
}

Kernels::Awaitable<Record> Kernels::record(Tenant tenant, Handle handle) {
  const auto read = [&]() -> Result<Record> {
    if (auto stored = parts_->store.record(tenant, handle)) return *std::move(stored);
    return gone(handle);
  };
  co_return co_await offload(parts_->disk, read);
}

Kernels::Awaitable<protocol::ToolkitInfo> Kernels::adopt_toolkit(std::string path) {
  const auto adopt = [&] { return parts_->toolkits.adopt(path); };
  co_return co_await offload(parts_->launcher, adopt);
}

std::vector<protocol::ToolkitInfo> Kernels::toolkits() const {
  return *parts_->toolkits.list();
}

Load Kernels::load() const {
  return parts_->jobs.load();
}

}  // namespace kiln

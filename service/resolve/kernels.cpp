#include "service/resolve/kernels.hpp"

#include "cache/sets/working_sets.hpp"
#include "core/base/codec.hpp"
#include "service/kinds/compile/compile_task.hpp"
#include "service/kinds/compile/explain.hpp"
#include "service/kinds/link/link_task.hpp"
#include "service/pool/fork_server_monitor.hpp"
#include "service/resolve/offload.hpp"
#include "service/resolve/resolver.hpp"
#include "service/toolkits/toolkit_offer.hpp"

namespace kiln {
namespace {

constexpr std::size_t disk_threads = 4;
/// A larger source is not hashed on an I/O thread, and so never answered from memory.
constexpr std::size_t largest_hot_source = 512 * 1024;

std::size_t text_bytes(const protocol::CompileInputs& inputs) {
  std::size_t total = inputs.source.size();
  for (const protocol::NamedHeader& header : inputs.named_headers) total += header.text.size();
  return total;
}

Error gone(const Handle& handle) {
  return {ErrorCode::handle_gone,
          fmt::format("{} is not in the cache; compile or link it again", to_string(handle))};
}

Task to_task(const Tenant& tenant, LinkTask link) {
  return {.kind = &job_kinds[1],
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

Result<Served> labelled(Result<Served> reply, const protocol::LinkRequest& request) {
  if (!reply) return with_labels(reply.error(), labels_of(request));
  if (auto* answer = std::get_if<protocol::Answer>(&reply->reply); answer && !answer->log.empty()) {
    answer->log = with_labels(answer->log, labels_of(request));
  }
  return reply;
}

}  // namespace

struct Kernels::Parts {
  Parts(const WorkerSettings& settings, Storage storage, Activity& activity)
      : store{storage.store},
        sets{storage.sets},
        fleet{storage.shared ? std::make_unique<Fleet>(store, *storage.shared) : nullptr},
        toolkits{settings, store.retirements(), activity},
        offer{toolkits, settings},
        jobs{settings, toolkits, store, fleet.get(), activity},
        reply_products{store},
        resolver{jobs, store, fleet.get(), activity, reply_products, disk} {}

  /// With the set in it, so that an answer from memory has joined that set already, and
  /// the store's generation, so that its handles have not been evicted.
  KeyBuilder request_key(const Resolver::Inquiry& inquiry, const Toolkits::List& offered) const {
    KeyBuilder key;
    key.add("tenant", inquiry.tenant.name);
    for (const auto& toolkit : *offered) key.add("toolkit", encode(toolkit.fingerprint));
    key.add("set", inquiry.envelope.set).add("store", std::to_string(store.generation()));
    return key;
  }

  Awaitable<Toolkits::List> toolkits_for(ToolkitWish wish) {
    if (auto offered = offer.find(wish)) co_return offered;
    const auto load = [&] { return offer.load(wish); };
    co_return co_await offload(launcher, load);
  }

  /// Has the result join the working set that the envelope names. `inputs_of` gives
  /// `SetMember::inputs`.
  Result<void> enrol(Resolver::Inquiry& inquiry, std::string_view toolkit_name,
                     Toolkits::List offered,
                     std::function<std::optional<InputsDigest>(const Outcome&)> inputs_of) {
    const std::string& set = inquiry.envelope.set;
    if (set.empty()) return {};
    if (offer.is_for_any_caller(toolkit_name))
      offered = std::make_shared<Toolkits::List::element_type>();
    inquiry.on_result = [this, set, offered, inputs_of = std::move(inputs_of)](
                            const Task& task, const Outcome& outcome) {
      SetMember member{
          .key = task.key,
          .reads = digest_of(outcome.reads),
          .inputs = inputs_of(outcome),
          .toolkit = task.toolkit,
          .release = std::string{kiln_version()},
          .version = digest_of(fmt::format("{}{}", outcome.epoch, encode(outcome.handles)))};
      for (const auto& toolkit : *offered) member.toolkits_offered.push_back(toolkit.fingerprint);
      sets.join(task.tenant, set, std::move(member));
    };
    return check_set_name(set);
  }

  /// What `read` finds of a handle in the store, if need be after fetching it from the fleet.
  template <class Read, class Value = std::invoke_result_t<Read>::value_type>
  Awaitable<Value> find(const Tenant& tenant, const Handle& handle, Read read) {
    auto found = co_await offload(disk, read);
    if (!found && fleet) {
      const auto fetch_and_read = [&] {
        fleet->fetch(tenant, handle);
        return read();
      };
      found = co_await offload(fleet->threads(), fetch_and_read);
    }
    if (!found) co_return gone(handle);
    co_return *std::move(found);
  }

  Store& store;
  WorkingSets& sets;
  std::unique_ptr<Fleet> fleet;
  Toolkits toolkits;
  ToolkitOffer offer;
  ForkServerMonitor monitor{toolkits};
  CompilePlanner planner;
  Jobs jobs;
  boost::asio::thread_pool disk{disk_threads};
  boost::asio::thread_pool launcher{1};  // A toolkit takes too long to start for a disk thread.
  ReplyProducts reply_products;
  Resolver resolver;
  LruCache<std::string, SharedProducts> products{Resolver::memory_bytes, Resolver::memory_span};
};

Kernels::Kernels(std::unique_ptr<Parts> parts) : parts_{std::move(parts)} {}

Kernels::~Kernels() = default;

Result<std::unique_ptr<Kernels>> Kernels::start(const WorkerSettings& settings, Storage storage,
                                                Activity& activity) {
  auto parts = std::make_unique<Parts>(settings, storage, activity);
  if (auto started = parts->toolkits.start(); !started) return started.error();
  return std::unique_ptr<Kernels>{new Kernels{std::move(parts)}};
}

Kernels::Awaitable<Served> Kernels::compile(Tenant tenant, protocol::CompileRequest request,
                                            std::string_view places, BodyMemory& memory) {
  const ToolkitWish wish{places, request.inputs.toolkit.name};
  const auto offered = co_await parts_->toolkits_for(wish);
  if (!offered) co_return offered.error();
  Resolver::Inquiry inquiry{.tenant = tenant, .envelope = std::exchange(request.envelope, {})};
  inquiry.is_slow_to_plan = text_bytes(request.inputs) > large_body_bytes;
  if (request.inputs.source.size() <= largest_hot_source && !inquiry.is_slow_to_plan) {
    inquiry.digest = parts_->request_key(inquiry, *offered)
                         .add("compile", encode(request))
                         .finish<RequestDigest>();
    if (auto answer = co_await parts_->resolver.recall(inquiry, memory))
      co_return *std::move(answer);
  }

  std::optional<InputsDigest> inputs;
  const auto enrolled =
      parts_->enrol(inquiry, wish.name, *offered, [&](const Outcome&) { return inputs; });
  if (!enrolled) co_return enrolled.error();
  inquiry.plan = [&,
                  is_in_set = !inquiry.envelope.set.empty()](const auto& blobs) -> Resolver::Plan {
    if (is_in_set) inputs = digest_of(request.inputs);
    auto planned = parts_->planner.plan(blobs, request, **offered);
    if (!planned) return planned.error();
    if (auto* compile = std::get_if<CompileTask>(&*planned)) return std::move(compile->task);
    return std::get<protocol::Need>(*std::move(planned));
  };
  co_return co_await parts_->resolver.resolve(std::move(inquiry), memory);
}

Kernels::Awaitable<Served> Kernels::link(Tenant tenant, protocol::LinkRequest request,
                                         std::string_view places, BodyMemory& memory) {
  const ToolkitWish wish{places, request.toolkit.name};
  const auto offered = co_await parts_->toolkits_for(wish);
  if (!offered) co_return offered.error();
  Resolver::Inquiry inquiry{.tenant = tenant, .envelope = std::exchange(request.envelope, {})};
  inquiry.digest =
      parts_->request_key(inquiry, *offered).add("link", encode(request)).finish<RequestDigest>();
  if (auto answer = co_await parts_->resolver.recall(inquiry, memory)) {
    co_return labelled(*std::move(answer), request);
  }

  // A log names the inputs by the labels of each caller.
  const auto enrolled = parts_->enrol(inquiry, wish.name, *offered, [&](const Outcome& outcome) {
    return outcome.log.empty() ? std::optional{digest_of(request)} : std::nullopt;
  });
  if (!enrolled) co_return enrolled.error();
  for (const protocol::LinkInput& input : request.inputs) {
    if (const auto* handle = std::get_if<Handle>(&input.content)) inquiry.inputs.push_back(*handle);
  }
  inquiry.is_slow_to_plan = !inquiry.envelope.blobs.empty();  // It stores what each file is.
  inquiry.plan = [&](const auto& blobs) -> Resolver::Plan {
    auto planned = plan_link(blobs, request, **offered);
    if (!planned) return planned.error();
    if (auto* link = std::get_if<LinkTask>(&*planned)) return to_task(tenant, std::move(*link));
    return std::get<protocol::Need>(*std::move(planned));
  };
  auto reply = co_await parts_->resolver.resolve(std::move(inquiry), memory);
  co_return labelled(std::move(reply), request);
}

Kernels::Awaitable<protocol::ExplainReply> Kernels::explain(Tenant tenant,
                                                            protocol::CompileRequest request,
                                                            std::string_view places) {
  const ToolkitWish wish{places, request.inputs.toolkit.name};
  const auto offered = co_await parts_->toolkits_for(wish);
  if (!offered) co_return offered.error();
  Resolver::Inquiry inquiry{.tenant = tenant, .envelope = std::exchange(request.envelope, {})};
  CompileTask compile;
  inquiry.is_slow_to_plan = text_bytes(request.inputs) > large_body_bytes;
  inquiry.plan = [&](const auto& blobs) -> Resolver::Plan {
    auto planned = parts_->planner.plan(blobs, request, **offered);
    if (!planned) return planned.error();
    if (auto* need = std::get_if<protocol::Need>(&*planned)) return std::move(*need);
    compile = std::get<CompileTask>(*std::move(planned));
    return compile.task;
  };
  // This brings a hit from the fleet into the store, where the explanation sees it.
  std::optional<Task> task;
  auto lookup = co_await parts_->resolver.search(inquiry, task);
  if (!lookup) co_return lookup.error();
  auto* need = std::get_if<protocol::Need>(&*lookup);
  if (need && (!task || !need->paths.empty())) co_return std::move(*need);
  const auto work = [&] { return kiln::explain(parts_->store, compile); };
  co_return co_await offload(parts_->disk, work);
}

Kernels::Awaitable<SharedProducts> Kernels::product(Tenant tenant, Handle handle,
                                                    BodyMemory& memory) {
  const std::string key = entry_key(EntryKind::record, tenant, handle);
  SharedProducts known = parts_->products.find(key).value_or(nullptr);
  if (!known) {
    const auto read = [&] { return parts_->store.product(tenant, handle, largest_product_read); };
    auto stored = co_await parts_->find(tenant, handle, read);
    if (!stored) co_return stored.error();
    std::vector<Product> list;
    const std::size_t size = list.emplace_back(*std::move(stored)).bytes.size();
    known = std::make_shared<const std::vector<Product>>(std::move(list));
    if (size != 0) parts_->products.put(key, known, size + 1024);
  }
  std::vector<Handle> handles(1, handle);
  auto products =
      co_await parts_->reply_products.acquire(tenant, std::move(handles), std::move(known), memory);
  if (!products) co_return gone(handle);
  co_return products;
}

Kernels::Awaitable<Record> Kernels::record(Tenant tenant, Handle handle) {
  const auto read = [&] { return parts_->store.record(tenant, handle); };
  co_return co_await parts_->find(tenant, handle, read);
}

Kernels::Awaitable<protocol::ToolkitInfo> Kernels::adopt_toolkit(std::string path) {
  const auto adopt = [&] { return parts_->toolkits.adopt(path); };
  co_return co_await offload(parts_->launcher, adopt);
}

Result<void> Kernels::choose_toolkits(const std::vector<std::string>& paths) {
  return parts_->toolkits.choose(paths);
}

Result<std::vector<protocol::ToolkitInfo>> Kernels::toolkits_for(std::string_view places) {
  const auto offered = parts_->offer.load({places});
  if (!offered) return offered.error();
  return **offered;
}

std::vector<protocol::ToolkitInfo> Kernels::toolkits() const {
  return *parts_->toolkits.list();
}

boost::asio::thread_pool& Kernels::upload_threads() {
  return parts_->resolver.upload_threads();
}

Result<void> Kernels::health() const {
  if (parts_->toolkits.is_adopting()) return Error{ErrorCode::busy, "a toolkit is being loaded"};
  return parts_->monitor.health();
}

Load Kernels::load() const {
  return parts_->jobs.load();
}

}  // namespace kiln

#include "service/resolve/fleet.hpp"

#include <boost/asio/post.hpp>

namespace kiln {
namespace {

/// Leaves most threads to callers who wait. What is skipped is shared at a later hit.
constexpr unsigned longest_backlog = 8;

}  // namespace

bool Fleet::fetch(const Tenant& tenant, std::span<const BlobDigest> blobs) {
  const std::vector<std::string> found = tier_.blobs(tenant, blobs);
  for (const std::string& bytes : found) store_.put_blob(tenant, bytes);
  return found.size() == blobs.size();
}

void Fleet::fetch(const Tenant& tenant, const Handle& handle) {
  const std::scoped_lock lock{copy_mutex(handle)};
  const auto record = store_.record(tenant, handle);
  if (record && store_.has_blob(tenant, record->blob)) return;
  if (const auto product = tier_.product(tenant, handle)) store_.put_product(tenant, *product);
}

Lookup Fleet::look_up(const Task& task) {
  std::unique_lock lock{copy_mutex(task.key)};
  if (Lookup copied = find_outcome(store_, task);
      std::holds_alternative<Hit>(copied) && !task.recache) {
    return copied;
  }
  Lookup theirs = find_outcome(tier_, task);
  if (const auto* hit = std::get_if<Hit>(&theirs); hit && !task.recache) {
    return Hit{std::make_shared<const JobOutput>(store_.put(task.tenant, task.key, *hit->output)),
               Tier::shared};
  }
  lock.unlock();
  if (std::holds_alternative<protocol::Need>(theirs)) return theirs;

  fetch(task.tenant, missing_contents(task));
  Lookup ours = kiln::look_up(store_, task);
  const auto* reason = std::get_if<MissReason>(&ours);
  return reason && *reason == MissReason::new_inputs ? theirs : ours;
}

std::optional<JobOutput> Fleet::already_done(const Task& task) {
  auto output = kiln::already_done(tier_, task);
  if (!output) return std::nullopt;
  return store_.put(task.tenant, task.key, *std::move(output));
}

void Fleet::keep_shared(const Task& task, std::shared_ptr<const JobOutput> output) {
  if (backlog_ >= longest_backlog || !tier_.is_reachable()) return;
  ++backlog_;
  boost::asio::post(threads_,
                    [this, tenant = task.tenant, key = task.key, output = std::move(output)] {
                      std::vector<Record> records;
                      for (const Product& product : output->products)
                        records.push_back(product.record);
                      if (tier_.lacks(tenant, key, records)) {
                        const std::scoped_lock lock{copy_mutex(key)};
                        const auto whole = store_.with_products(tenant, output->outcome);
                        if (whole) tier_.publish(tenant, key, *whole);
                      }
                      --backlog_;
                    });
}

}  // namespace kiln

#include "service/tiers/tiers.hpp"

#include <boost/asio/post.hpp>

namespace kiln {

void Tiers::republish_if_missing(const Task& task, std::shared_ptr<const JobOutput> output) {
  // This leaves most threads to callers who wait. What is skipped is shared at a later hit.
  constexpr unsigned longest_backlog = 8;
  if (backlog_ >= longest_backlog || !can_reach_shared()) return;
  ++backlog_;
  auto share = [this, tenant = task.tenant, key = task.key, output = std::move(output)] {
    std::vector<Record> records;
    for (const Product& product : output->products) records.push_back(product.record);
    if (shared_->lacks(tenant, key, records)) {
      const std::scoped_lock lock{copy_mutex(key)};
      const auto whole = store_.with_products(tenant, output->outcome);
      if (whole) shared_->publish(tenant, key, *whole);
    }
    --backlog_;
  };
  boost::asio::post(shared_threads_, std::move(share));
}

JobOutput Tiers::put(const Task& task, JobOutput output) {
  JobOutput stored = store_.put(task.tenant, task.key, std::move(output));
  if (shared_) shared_->publish(task.tenant, task.key, stored);
  return stored;
}

std::vector<Outcome> Tiers::all_outcomes(const Task& task) {
  std::vector<Outcome> all = store_.outcomes(task.tenant, task.key);
  if (shared_) std::ranges::move(shared_->outcomes(task.tenant, task.key), std::back_inserter(all));
  return all;
}

std::optional<Tiers::Lease> Tiers::try_lease(const Tenant& tenant, const LeaseKey& key) {
  if (!shared_) return Lease{};
  if (Lease lease = shared_->try_lease(tenant, key)) return lease;
  return std::nullopt;
}

std::optional<JobOutput> Tiers::done_by_other_node(const Task& task) {
  auto output = shared_ ? already_done(*shared_, task) : std::nullopt;
  if (!output) return std::nullopt;
  return store_.put(task.tenant, task.key, *std::move(output));
}

Lookup Tiers::look_up_shared(const Task& task) {
  std::unique_lock lock{copy_mutex(task.key)};
  if (Lookup copied = find_outcome(store_, task);
      std::holds_alternative<Hit>(copied) && !task.recache) {
    return copied;
  }
  Lookup theirs = find_outcome(*shared_, task);
  if (const auto* hit = std::get_if<Hit>(&theirs); hit && !task.recache) {
    return Hit{std::make_shared<const JobOutput>(store_.put(task.tenant, task.key, *hit->output)),
               Tier::shared};
  }
  lock.unlock();
  if (std::holds_alternative<protocol::Need>(theirs)) return theirs;

  copy_blobs(task.tenant, missing_contents(task));
  Lookup ours = look_up(store_, task);
  // If the key is new to this node, the shared tier may know a better reason for the miss.
  const auto* reason = std::get_if<MissReason>(&ours);
  return reason && *reason == MissReason::new_inputs ? theirs : ours;
}

bool Tiers::copy_blobs(const Tenant& tenant, std::span<const BlobDigest> blobs) {
  const std::vector<std::string> found = shared_->blobs(tenant, blobs);
  for (const std::string& bytes : found) store_.put_blob(tenant, bytes);
  return found.size() == blobs.size();
}

void Tiers::copy_product(const Tenant& tenant, const Handle& handle) {
  const std::scoped_lock lock{copy_mutex(handle)};
  const auto record = store_.record(tenant, handle);
  if (record && store_.has_blob(tenant, record->blob)) return;
  if (const auto product = shared_->product(tenant, handle)) store_.put_product(tenant, *product);
}

void Tiers::share_uploads(const RequestBlobs& blobs, const std::vector<BlobDigest>& digests) {
  // In batches, since the uploads have to be copied into the list that the tier takes.
  constexpr std::size_t full_batch = 16 * limits::mib;
  std::vector<std::string> batch;
  std::size_t batch_bytes = 0;
  for (const BlobDigest& digest : digests) {
    batch_bytes += batch.emplace_back(blobs.uploads().at(digest)).size();
    if (batch_bytes < full_batch && digest != digests.back()) continue;
    shared_->publish(blobs.tenant(), std::exchange(batch, {}));
    batch_bytes = 0;
  }
}

}  // namespace kiln

#include "client/session/memo.hpp"

#include "core/base/try.hpp"

namespace kiln {

Result<Artifact> Memo::answer(const std::string& key, const std::function<Result<Entry>()>& ask) {
  if (auto known = recall(key)) return *std::move(known);
  const auto turn = KILN_TRY(asking_.take(key, "another thread's equal request"));
  if (auto known = recall(key)) return *std::move(known);

  auto entry = KILN_TRY(ask());
  Artifact artifact = entry.artifact;
  entry.artifact.cached = true;
  constexpr std::size_t per_part = 192;
  const std::size_t parts = 8 + entry.evidence.size() + artifact.names.size() +
                            artifact.kernels.size() + artifact.dependencies.size();
  entries_.put(key, std::make_shared<const Entry>(std::move(entry)),
               2 * key.size() + artifact.log.size() + per_part * parts);
  return artifact;
}

std::optional<Artifact> Memo::recall(const std::string& key) {
  const auto entry = entries_.find(key);
  if (!entry || !(*entry)->evidence.still_holds()) return std::nullopt;
  return (*entry)->artifact;
}

}  // namespace kiln

#include "service/kinds/compile/pch_demand.hpp"

#include <vector>

namespace kiln {

std::optional<PchDemand::Choice> PchDemand::count(std::span<const Lacking> prefixes,
                                                  Capacity capacity) {
  if (prefixes.empty()) return std::nullopt;
  const bool is_new = !prefixes_.find(prefixes.front().key);
  std::vector<Demand> demands;
  std::optional<Choice> choice;
  for (const Lacking& prefix : prefixes) {
    Demand& demand = demands.emplace_back(prefixes_.find(prefix.key).value_or(Demand{}));
    ++demand.seen;
    if (!choice && demand.is_met() && capacity != Capacity::none) choice = {demands.size() - 1};
  }
  // The empty prefix saves too little to guess at, or to stand in a guess's way.
  if (is_new && !prefixes.front().is_empty && capacity == Capacity::for_guesses &&
      (!choice || prefixes[choice->index].is_empty)) {
    if (++guesses_.seen; guesses_.is_met()) {
      guesses_.back_off();
      choice = {0, true};
    }
  }
  if (choice) demands[choice->index].back_off();
  for (std::size_t i = 0; i < demands.size(); ++i) prefixes_.put(prefixes[i].key, demands[i]);
  return choice;
}

void PchDemand::note_use(const PchKey& key, bool was_guess) {
  prefixes_.erase(key);
  if (was_guess) guesses_ = {.needed = 1};
}

void PchDemand::note_failure(const PchKey& key, std::string reason) {
  Demand demand = prefixes_.find(key).value_or(Demand{});
  demand.failure = std::move(reason);
  prefixes_.put(key, std::move(demand));
}

std::string PchDemand::failure(const PchKey& key) {
  return prefixes_.find(key).value_or(Demand{}).failure;
}

}  // namespace kiln

#include "client/session/multi_step.hpp"

#include <algorithm>
#include <set>

#include "client/session/lto_options.hpp"
#include "client/session/thread_pool.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"
#include "core/options/compile_options.hpp"
#include "core/options/link_options.hpp"

namespace kiln {
namespace {

using Target = std::optional<Architecture>;  // Unset: the one that the client would choose.
using Words = std::vector<std::string>;

/// One translation unit.
struct Unit {
  const CompileRequest* request;
  CompileOptions options;

  bool wants_lto() const { return request->emit == Kind::ltoir || options.has("--dlink-time-opt"); }

  CompileRequest for_target(Target target, Kind emit) const {
    CompileOptions chosen = options;
    if (target) chosen.architectures = {*target};
    CompileRequest result = *request;
    result.options = to_words(chosen);
    result.emit = emit;
    return result;
  }
};

bool is_virtual(Target target) {
  return target && target->code == Architecture::Code::ptx;
}

std::vector<Target> or_default(const std::vector<Architecture>& architectures) {
  if (architectures.empty()) return {std::nullopt};
  return {architectures.begin(), architectures.end()};
}

Result<std::vector<Artifact>> all_values(std::vector<Result<Artifact>> results) {
  std::vector<Artifact> artifacts;
  for (auto& result : results) {
    if (!result) return result.error();
    artifacts.push_back(std::move(*result));
  }
  return artifacts;
}

/// The last step's artifact, with the logs and dependencies of the earlier steps.
Result<Artifact> with_earlier_steps(Result<Artifact> whole, const std::vector<Artifact>& steps) {
  if (!whole) return whole;
  Words logs;
  std::set<std::string> dependencies;
  for (const Artifact& step : steps) {
    whole->cached = whole->cached && step.cached;
    if (!contains(logs, step.log)) logs.push_back(step.log);
    dependencies.insert(step.dependencies.begin(), step.dependencies.end());
  }
  whole->log.insert(0, join(logs, ""));
  whole->dependencies.assign(dependencies.begin(), dependencies.end());
  return whole;
}

using Entries = Result<std::vector<Artifact>>;

/// The entries of a fatbin, from `make`. If a unit reads different headers for each target, its
/// symbols in anonymous namespaces differ too, and no one name would find a kernel in every entry.
/// The entries are then made again with a `--frandom-seed`, derived from their code.
Entries make_with_equal_symbols(std::vector<Unit> units,
                                const std::function<Entries(const std::vector<Unit>&)>& make) {
  Entries entries = make(units);
  if (!entries || std::ranges::adjacent_find(*entries, std::not_equal_to{}, &Artifact::names) ==
                      entries->end()) {
    return entries;
  }
  KeyBuilder seed;
  for (const Artifact& entry : *entries) seed.add("entry", entry.handle);
  for (Unit& unit : units) {
    const std::string hex = to_hex(seed.add("unit", "").finish<BlobDigest>());
    if (unit.options.has("--frandom-seed")) continue;
    unit.options.flags.push_back("--frandom-seed=0x" + hex.substr(0, 8));
  }
  Entries seeded = make(units);  // NVRTC takes a seed from 12.9 on.
  const bool was_given_up = !seeded && (seeded.error().code == ErrorCode::cancelled ||
                                        seeded.error().code == ErrorCode::timed_out);
  return seeded || was_given_up ? seeded : entries;
}

Result<Artifact> bundle(const Client& client, const Entries& entries, const std::string& toolkit) {
  if (!entries) return entries.error();
  // With -r the entries go in unchanged, fully linked or not.
  LinkRequest request{.options = {"-r"}, .emit = Kind::fatbin, .toolkit = toolkit};
  std::set<Handle> seen;
  for (const Artifact& entry : *entries) {
    if (!seen.insert(entry.handle).second) continue;
    request.inputs.emplace_back(entry).label = "the code for " + entry.arch;
  }
  auto fatbin = with_earlier_steps(client.link(request), *entries);
  if (fatbin) fatbin->options = entries->front().options;
  return fatbin;
}

/// Whether an input of the link might take part in LTO with the units.
bool may_hold_ltoir(const Client& client, const LinkInput& input) {
  const auto* bytes = std::get_if<std::string>(&input.content);
  const auto may_hold = [](const auto& described) {
    return !described || (described->kind != Kind::cubin && described->kind != Kind::ptx);
  };
  return bytes ? may_hold(inspect_binary(*bytes))
               : may_hold(client.inspect(std::get<Handle>(input.content)));
}

/// Only LTO gives PTX or LTO-IR, or drops globals.
bool needs_lto(const LinkRequest& link, const LinkOptions& options, Target target) {
  return options.lto || options.ptx || link.emit == Kind::ptx || link.emit == Kind::ltoir ||
         is_virtual(target) || link.keep_globals || options.optimize_unused_variables ||
         !options.variables_used.empty();
}

Words without_architectures(const Words& words) {
  Words rest;
  for (std::size_t i = 0; i < words.size();) {
    const std::size_t count = link_option_takes_next(words[i]) ? 2 : 1;
    const auto option = std::span{words}.subspan(i, count);
    if (parse_link_options(option)->architectures.empty()) {
      rest.insert(rest.end(), option.begin(), option.end());
    }
    i += count;
  }
  return rest;
}

Result<Artifact> compile_and_link(const Client& client, const std::vector<Unit>& units,
                                  LinkRequest link, const LinkOptions& link_options,
                                  Target target) {
  const bool all_lto = needs_lto(link, link_options, target);
  std::vector<CompileRequest> requests;
  std::vector<CompileOptions> lto_units;
  for (Unit unit : units) {
    const bool lto = all_lto || unit.wants_lto();
    if (lto) lto_units.push_back(unit.options);
    if (!lto) unit.options.flags.emplace_back("--relocatable-device-code=true");
    // A unit may be built for a lower target than the link.
    const bool has_own = unit.options.architectures.size() == 1;
    requests.push_back(
        unit.for_target(has_own ? std::nullopt : target, lto ? Kind::ltoir : Kind::cubin));
    if (unit.request->toolkit.empty()) requests.back().toolkit = link.toolkit;
  }
  const auto compiled = KILN_TRY(all_values(client.compile_all(requests)));

  LtoOptions lto = lto_options_for(lto_units);
  // Nothing tells how such an input was compiled, so it counts as a unit without options.
  if (!lto.words.empty() && std::ranges::any_of(link.inputs, [&](const LinkInput& input) {
        return may_hold_ltoir(client, input);
      })) {
    lto_units.emplace_back();
    lto = lto_options_for(lto_units);
  }
  Words options = std::move(lto.words);

  std::vector<LinkInput> inputs;
  for (std::size_t i = 0; i < units.size(); ++i) {
    inputs.emplace_back(compiled[i]).label = requests[i].path;
  }
  link.inputs.insert(link.inputs.begin(), inputs.begin(), inputs.end());
  if (target) options.push_back("-arch=" + to_string(*target));
  std::ranges::move(without_architectures(link.options), std::back_inserter(options));
  link.options = std::move(options);
  auto linked = client.link(link);
  if (linked) linked->log.insert(0, lto.warnings);
  return with_earlier_steps(std::move(linked), compiled);
}

/// The link's targets, or else the units'. If each unit has one target, the highest of them.
std::vector<Architecture> targets_of(const std::vector<Unit>& units, const LinkOptions& link) {
  if (!link.architectures.empty()) return link.architectures;
  std::vector<Architecture> targets;
  for (const Unit& unit : units) {
    if (unit.options.architectures.size() > 1) return unit.options.architectures;
    targets = std::max(targets, unit.options.architectures);
  }
  return targets;
}

}  // namespace

Result<Artifact> compile_fatbin(const Client& client, const CompileRequest& request) {
  auto options = KILN_TRY(parse_compile_options(request.options));
  const auto compile_each = [&](const std::vector<Unit>& units) {
    const Unit& unit = units.front();
    std::vector<CompileRequest> requests;
    for (const Target target : or_default(unit.options.architectures)) {
      const Kind native = is_virtual(target) ? Kind::ptx : Kind::cubin;
      requests.push_back(unit.for_target(target, unit.wants_lto() ? Kind::ltoir : native));
    }
    return all_values(client.compile_all(requests));
  };
  return bundle(client, make_with_equal_symbols({{&request, std::move(options)}}, compile_each),
                request.toolkit);
}

Result<Artifact> build_units(const Client& client, const std::vector<CompileRequest>& units,
                             const LinkRequest& link) {
  const auto link_options = KILN_TRY(parse_link_options(link.options));
  std::vector<Unit> parsed;
  for (const CompileRequest& unit : units) {
    auto options = KILN_TRY(parse_compile_options(unit.options));
    parsed.push_back({&unit, std::move(options)});
  }

  const std::vector<Target> targets = or_default(targets_of(parsed, link_options));
  if (link.emit != Kind::fatbin) {
    if (targets.size() == 1)
      return compile_and_link(client, parsed, link, link_options, targets.front());
    return Error{
        ErrorCode::bad_architecture,
        fmt::format("both {} and {} were asked for, but only --emit fatbin takes several targets",
                    to_string(*targets[0]), to_string(*targets[1]))};
  }

  LinkRequest entry = link;
  entry.emit.reset();
  const auto link_each_target = [&](const std::vector<Unit>& chosen) {
    std::vector<Result<Artifact>> entries(targets.size());
    // An unset target is the only one, so it stays on this thread, whose GPU decides.
    ThreadPool::of_process().for_each(targets.size(), [&](std::size_t at) {
      entries[at] = compile_and_link(client, chosen, entry, link_options, targets[at]);
    });
    return all_values(std::move(entries));
  };
  return bundle(client, make_with_equal_symbols(std::move(parsed), link_each_target), link.toolkit);
}

}  // namespace kiln

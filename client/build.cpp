#include "client/build.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/compile_options.hpp"
#include "core/link_options.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

using Target = std::optional<Architecture>;  // Unset: the one that the client would choose.
using Words = std::vector<std::string>;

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

Result<std::vector<Artifact>> all_of(std::vector<Result<Artifact>> results) {
  std::vector<Artifact> artifacts;
  for (auto& result : results) {
    if (!result) return result.error();
    artifacts.push_back(std::move(*result));
  }
  return artifacts;
}

/// The last step's artifact, with what the steps before it had to say.
Result<Artifact> with_parts(Result<Artifact> whole, const std::vector<Artifact>& parts) {
  if (!whole) return whole;
  Words logs;
  std::set<std::string> dependencies;
  for (const Artifact& part : parts) {
    whole->cached = whole->cached && part.cached;
    if (!contains(logs, part.log)) logs.push_back(part.log);
    dependencies.insert(part.dependencies.begin(), part.dependencies.end());
  }
  whole->log.insert(0, join(logs, ""));
  whole->dependencies.assign(dependencies.begin(), dependencies.end());
  return whole;
}

Result<Artifact> bundle(const Client& client, const Result<std::vector<Artifact>>& entries,
                        const std::string& toolkit) {
  if (!entries) return entries.error();
  // With -r the entries go in as they are, whether or not they are finished.
  LinkRequest request{.options = {"-r"}, .emit = Kind::fatbin, .toolkit = toolkit};
  std::set<Handle> seen;
  for (const Artifact& entry : *entries) {
    if (!seen.insert(entry.handle).second) continue;
    request.inputs.emplace_back(entry).label = "the code for " + entry.arch;
  }
  auto fatbin = with_parts(client.link(request), *entries);
  if (fatbin) fatbin->options = entries->front().options;
  return fatbin;
}

/// With LTO it is the link that generates code, so it needs the options that say how.
Words code_generation_options(const CompileOptions& options) {
  constexpr auto shared = std::to_array<std::string_view>(
      {"--ftz", "--prec-div", "--prec-sqrt", "--fmad", "--maxrregcount", "--ptxas-options",
       "--generate-line-info", "--jump-table-density"});
  Words words;
  if (options.has("--use_fast_math")) words = {"-ftz=1", "-prec-div=0", "-prec-sqrt=0", "-fma=1"};
  if (options.has("--device-debug")) words.emplace_back("-g");
  for (const std::string& flag : options.flags) {
    if (contains(shared, flag.substr(0, flag.find('=')))) words.push_back(flag);
  }
  return words;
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

Result<Artifact> build_for(const Client& client, const std::vector<Unit>& units, LinkRequest link,
                           const LinkOptions& link_options, Target target) {
  const bool all_lto = needs_lto(link, link_options, target);
  std::vector<CompileRequest> requests;
  Words options;
  for (Unit unit : units) {
    const bool lto = all_lto || unit.wants_lto();
    if (lto && options.empty()) options = code_generation_options(unit.options);
    if (!lto) unit.options.flags.emplace_back("--relocatable-device-code=true");
    // A unit may be built for a lower target than the link.
    const bool has_own = unit.options.architectures.size() == 1;
    requests.push_back(
        unit.for_target(has_own ? std::nullopt : target, lto ? Kind::ltoir : Kind::cubin));
    if (unit.request->toolkit.empty()) requests.back().toolkit = link.toolkit;
  }
  const auto compiled = all_of(client.compile_all(requests));
  if (!compiled) return compiled.error();

  std::vector<LinkInput> inputs;
  for (std::size_t i = 0; i < units.size(); ++i) {
    inputs.emplace_back((*compiled)[i]).label = requests[i].path;
  }
  link.inputs.insert(link.inputs.begin(), inputs.begin(), inputs.end());
  if (target) options.push_back("-arch=" + to_string(*target));
  std::ranges::move(without_architectures(link.options), std::back_inserter(options));
  link.options = std::move(options);
  return with_parts(client.link(link), *compiled);
}

/// The link's own, or else those of the units. Units with one each are linked for the highest.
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
  auto options = parse_compile_options(request.options);
  if (!options) return options.error();
  const Unit unit{&request, std::move(*options)};
  std::vector<CompileRequest> requests;
  for (const Target target : or_default(unit.options.architectures)) {
    const Kind native = is_virtual(target) ? Kind::ptx : Kind::cubin;
    requests.push_back(unit.for_target(target, unit.wants_lto() ? Kind::ltoir : native));
  }
  return bundle(client, all_of(client.compile_all(requests)), request.toolkit);
}

Result<Artifact> Client::build(const std::vector<CompileRequest>& units,
                               const LinkRequest& link) const {
  const auto link_options = parse_link_options(link.options);
  if (!link_options) return link_options.error();
  std::vector<Unit> parsed;
  for (const CompileRequest& unit : units) {
    auto options = parse_compile_options(unit.options);
    if (!options) return options.error();
    parsed.push_back({&unit, std::move(*options)});
  }

  const std::vector<Target> targets = or_default(targets_of(parsed, *link_options));
  if (link.emit != Kind::fatbin) {
    if (targets.size() == 1) return build_for(*this, parsed, link, *link_options, targets.front());
    return Error{ErrorCode::bad_architecture,
                 concat("both ", to_string(*targets[0]), " and ", to_string(*targets[1]),
                        " were asked for, but only --emit fatbin takes several targets")};
  }

  LinkRequest entry = link;
  entry.emit.reset();
  std::vector<std::future<Result<Artifact>>> running;
  running.reserve(targets.size());
  for (const Target target : targets) {
    running.push_back(std::async(std::launch::async, [&, target] {
      return build_for(*this, parsed, entry, *link_options, target);
    }));
  }
  std::vector<Result<Artifact>> entries;
  entries.reserve(running.size());
  for (auto& result : running) entries.push_back(result.get());
  return bundle(*this, all_of(std::move(entries)), link.toolkit);
}

}  // namespace kiln

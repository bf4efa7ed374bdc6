#include "client/dropin/nvjitlink/link.hpp"

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/inspect.hpp"
#include "core/binary/ptx.hpp"
#include "linker/policy/input_names.hpp"
#include "linker/policy/link_policy.hpp"

namespace kiln::dropin {
namespace {

/// False for host objects and libraries: the service takes them apart by its own rules.
bool is_served_as(nvJitLinkInputType type, Kind kind) {
  const auto is = [&](nvJitLinkInputType own) {
    return type == own || type == NVJITLINK_INPUT_ANY;
  };
  if (kind == Kind::cubin) return is(NVJITLINK_INPUT_CUBIN);
  if (kind == Kind::ptx) return is(NVJITLINK_INPUT_PTX);
  if (kind == Kind::ltoir) return is(NVJITLINK_INPUT_LTOIR);
  return kind == Kind::fatbin && is(NVJITLINK_INPUT_FATBIN);
}

Symbols symbols_in(std::string_view code, Kind kind) {
  if (kind == Kind::cubin) return read_cubin(code).value().symbols;
  return kind == Kind::ptx ? read_ptx(code).value().symbols : Symbols{};
}

auto meaning_of(LinkOptions options) {
  std::ranges::sort(options.kernels_used);
  std::ranges::sort(options.variables_used);
  return std::tuple{options.architectures, options.lto,
                    options.ptx,           options.optimize_unused_variables,
                    options.kernels_used,  options.variables_used,
                    options.flags};
}

}  // namespace

bool Link::hold(nvJitLinkInputType type, std::string_view bytes, const char* name) noexcept {
  return attempt([&] {
    return take({type, std::string{bytes}, name ? std::optional<std::string>{name} : std::nullopt});
  });
}

bool Link::hold_file(nvJitLinkInputType type, const char* path) noexcept {
  return attempt([&]() -> Result<void> {
    auto bytes = read_file(path);
    return bytes ? take({type, *std::move(bytes), path}) : bytes.error();
  });
}

bool Link::complete() noexcept {
  return attempt([&] { return link(); });
}

bool Link::attempt(const std::function<Result<void>()>& step) noexcept try {
  if (state_ != State::holding) return false;
  const auto start = Remote::Clock::now();
  const auto done = step();
  waited_ += Remote::Clock::now() - start;
  if (!done) Remote::get().report_fallback(library_, done.error());
  if (is_served()) Remote::get().count(*answer_, waited_);
  return done.has_value();
} catch (const std::exception& fault) {
  warn(fault.what());
  return false;
}

// nvJitLink refuses a bad input as it is added, so only one that it would take can be held back.
Result<void> Link::take(Input input) {
  const std::string label = input.name ? quote(*input.name) : "an input";
  auto record = inspect_binary(input.bytes);
  if (!record) {
    return Error{record.error().code, fmt::format("{}: {}", label, record.error().message)};
  }
  input.record = *std::move(record);
  if (!is_served_as(input.type, input.record.kind)) {
    return unhandled(
        fmt::format("{} is a host object or a library, or not of its stated type", label));
  }
  const auto given = KILN_TRY(parse_link_options(options_));
  if (!is_spelled_for_nvjitlink(options_)) {
    return unhandled("nvJitLink has to judge how its options are spelled");
  }
  if (given.relocatable) return unhandled("the link is incremental (-r)");
  if (input.record.kind == Kind::ltoir && !given.lto) {
    return unhandled("LTO-IR comes without -lto");
  }
  KILN_TRY(planned_options({&input, 1}));
  // Up to 12.4 a second definition is refused as it is added, and the link goes on without it.
  for (const auto& [name, type, linkage, defined] : symbols_in(input.bytes, input.record.kind)) {
    if (defined && linkage == Symbol::Linkage::global && !defined_.insert(name).second) {
      return unhandled(fmt::format("{} defines {} a second time", label, list_symbols({name})));
    }
  }

  std::optional<protocol::Answer> alone;
  if (input.record.kind == Kind::ptx) {
    // Only assembling PTX shows whether it is sound. Its unresolved symbols do not matter yet.
    auto linked = ask({&input, 1});
    if (!linked && linked.error().library_status != NVJITLINK_ERROR_INTERNAL) return linked.error();
    if (linked && inputs_.empty()) alone = *std::move(linked);
  }
  inputs_.push_back(std::move(input));
  answer_ = std::move(alone);
  return {};
}

Result<void> Link::link() {
  const auto planned = KILN_TRY(planned_options(inputs_));
  if (meaning_of(planned) != meaning_of(parse_link_options(options_).value())) {
    return unhandled("the service would link these inputs with other options");
  }
  if (!answer_) answer_ = KILN_TRY(ask(inputs_));
  // The service keeps one log, where nvJitLink has two and also writes to stderr.
  if (!answer_->log.empty()) return unhandled("the link has messages");
  if (auto& [record, bytes] = answer_->products.front(); record.kind == Kind::ptx) bytes += '\0';
  state_ = State::served;
  return {};
}

Result<LinkOptions> Link::planned_options(std::span<const Input> inputs) const {
  auto given = KILN_TRY(parse_link_options(options_));
  std::vector<Record> records;
  std::vector<std::string> labels;
  for (const Input& input : inputs) {
    records.push_back(input.record);
    labels.push_back(input.name.value_or("an input"));
  }
  const auto plan = decide_link({std::move(given)}, records, {reported_version(library_)});
  if (!plan) return with_labels(plan.error(), labels);
  return parse_link_options(plan->steps.at(0).options);
}

Result<protocol::Answer> Link::ask(std::span<const Input> inputs) const {
  LinkRequest request{.options = options_};
  for (const Input& input : inputs) {
    request.inputs.emplace_back(input.bytes).label = input.name.value_or("");
  }
  return Remote::get().ask<protocol::Answer>(
      library_,
      [request = std::move(request)](Session& session, const std::string& toolkit) mutable {
        request.toolkit = toolkit;
        return session.link(request);
      });
}

const std::string* Link::output(Kind kind) const {
  if (!is_served() || answer_->products.front().record.kind != kind) return nullptr;
  return &answer_->products.front().bytes;
}

nvJitLinkResult Link::hand_over() {
  if (state_ == State::handed_over) return NVJITLINK_SUCCESS;
  const bool was_complete = is_served();
  state_ = State::handed_over;
  answer_.reset();
  for (const Input& input : inputs_) {
    const nvJitLinkResult status =
        real_nvjitlink(library_, "nvJitLinkAddData", real_, input.type,
                       static_cast<const void*>(input.bytes.c_str()), input.bytes.size(),
                       input.name ? input.name->c_str() : nullptr);
    if (status != NVJITLINK_SUCCESS) return status;
  }
  return was_complete ? real_nvjitlink(library_, "nvJitLinkComplete", real_) : NVJITLINK_SUCCESS;
}

}  // namespace kiln::dropin

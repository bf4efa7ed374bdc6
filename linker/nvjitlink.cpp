#include "linker/nvjitlink.hpp"

#include <deque>
#include <memory>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/toolkit/library_kind.hpp"
#include "linker/policy/link_policy.hpp"
#include "linker/stderr_capture.hpp"

namespace kiln {
namespace {

struct DestroyLink {
  const NvJitLinkApi* api;  // Outlives every link made from it.
  void operator()(nvJitLinkHandle link) const noexcept { api->destroy(&link); }
};
using Link = std::unique_ptr<std::remove_pointer_t<nvJitLinkHandle>, DestroyLink>;

/// Before 12.3 functions have only versioned names, such as `__nvJitLinkCreate_12_0`.
template <class Function>
bool find(const SharedLibrary& library, std::string_view name, Function& function) {
  return library.find(fmt::format("nvJitLink{}", name).c_str(), function) ||
         library.find(fmt::format("__nvJitLink{}_12_0", name).c_str(), function);
}

template <class Byte>
bool find_getter(const SharedLibrary& library, std::string_view what,
                 NvJitLinkApi::Getter<Byte>& getter) {
  return find(library, fmt::format("Get{}Size", what), getter.size) &&
         find(library, fmt::format("Get{}", what), getter.get);
}

template <class Byte>
nvJitLinkResult fetch(const Link& link, NvJitLinkApi::Getter<Byte> getter, std::string& bytes) {
  std::size_t size = 0;
  const nvJitLinkResult status = getter.size(link.get(), &size);
  if (status != NVJITLINK_SUCCESS || size == 0) return status;
  bytes.resize(size);
  return getter.get(link.get(), bytes.data());
}

std::string fetch_log(const Link& link, NvJitLinkApi::Getter<char> getter) {
  std::string log;
  fetch(link, getter, log);
  return log.substr(0, log.find('\0')) + '\n';
}

/// Once a process has compiled PTX, what goes to stderr starts with a mark such as "@E@".
std::string_view without_mark(std::string_view line) {
  return line.size() >= 3 && line[0] == '@' && line[2] == '@' ? line.substr(3) : line;
}

/// Without blank lines, and without the line that 13.4 and later write for every LTO link.
std::string tidy(std::string_view log) {
  std::string tidied;
  for (const std::string_view line : split(log.substr(0, limits::log_bytes), '\n')) {
    const bool routine = line.find("LTOIR Container created") != std::string_view::npos;
    if (!routine) tidied.append(without_mark(line)) += '\n';
  }
  return tidied;
}

nvJitLinkInputType input_type(Kind kind) {
  switch (kind) {
    case Kind::cubin:
      return NVJITLINK_INPUT_CUBIN;
    case Kind::ptx:
      return NVJITLINK_INPUT_PTX;
    case Kind::ltoir:
      return NVJITLINK_INPUT_LTOIR;
    default:
      return NVJITLINK_INPUT_FATBIN;
  }
}

void link_and_fetch(const NvJitLinkApi& api, const Link& link,
                    const std::vector<std::string>& options, std::span<const LinkUnit> units,
                    LinkAttempt& attempt) {
  const auto succeeds = [&](nvJitLinkResult status) {
    attempt.status = status;
    return status == NVJITLINK_SUCCESS;
  };
  // A copy is aligned, unlike a member of an archive, and ends in the NUL that PTX needs. The
  // copies live until the output is fetched, since 12.1 keeps pointers into its inputs.
  std::deque<std::string> copies;
  for (const LinkUnit& unit : units) {
    const std::string& copy = copies.emplace_back(unit.bytes);
    if (!succeeds(api.add_data(link.get(), input_type(unit.kind), copy.data(), copy.size(),
                               unit.name.c_str()))) {
      attempt.refused = &unit;
      return;
    }
  }
  if (!succeeds(api.complete(link.get()))) return;
  if (contains(options, "-ptx")) {
    succeeds(fetch(link, api.ptx, attempt.code));
    attempt.code.erase(attempt.code.find_last_not_of('\0') + 1);
  } else if (succeeds(fetch(link, api.cubin, attempt.code)) && api.ltoir.get &&
             contains(options, "-r") && contains(options, "-lto")) {
    succeeds(fetch(link, api.ltoir, attempt.ltoir));
  }
}

}  // namespace

Result<NvJitLinkApi> NvJitLinkApi::open(const std::string& path) {
  const auto library = KILN_TRY(SharedLibrary::open(path));
  const auto look_up = [&](const char* name) { return library.address_of(name); };
  NvJitLinkApi api{.version = library_version(nvidia::nvjitlink, look_up),
                   .build_id = library.build_id()};
  const bool complete =
      api.version && find(library, "Create", api.create) && find(library, "Destroy", api.destroy) &&
      find(library, "AddData", api.add_data) && find(library, "Complete", api.complete) &&
      find_getter(library, "LinkedCubin", api.cubin) &&
      find_getter(library, "LinkedPtx", api.ptx) &&
      find_getter(library, "ErrorLog", api.error_log) &&
      find_getter(library, "InfoLog", api.info_log);
  if (!complete) {
    return Error{ErrorCode::unsupported,
                 fmt::format("{} is not nvJitLink 12.0 or later", quote(path))};
  }
  if (api.version >= first_with_ltoir_output) find_getter(library, "LinkedLTOIR", api.ltoir);
  return api;
}

bool LinkAttempt::failed() const {
  return status != NVJITLINK_SUCCESS ||
         std::ranges::any_of(split(log, '\n'), [](std::string_view line) {
           return line.starts_with("error") || line.starts_with("fatal") ||
                  line.find(": Multiple definition of '") != std::string_view::npos ||
                  // With LTO, ptxas makes up the missing variable and goes on.
                  line.find(": Unresolved extern variable '") != std::string_view::npos;
         });
}

LinkAttempt run_nvjitlink(const NvJitLinkApi& api, const std::vector<std::string>& options,
                          std::span<const LinkUnit> units) {
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());

  const StderrCapture captured;
  LinkAttempt attempt;
  nvJitLinkHandle raw = nullptr;
  attempt.status = api.create(&raw, static_cast<std::uint32_t>(arguments.size()), arguments.data());
  const bool is_created = attempt.status == NVJITLINK_SUCCESS;
  Link link{raw, DestroyLink{&api}};
  if (is_created) link_and_fetch(api, link, options, units, attempt);
  if (link) attempt.log = fetch_log(link, api.info_log) + fetch_log(link, api.error_log);
  // After a failed Create the handle has the log, but before 12.8 destroying it crashes.
  if (!is_created) std::ignore = link.release();
  attempt.log = tidy(attempt.log + captured.text());
  return attempt;
}

}  // namespace kiln

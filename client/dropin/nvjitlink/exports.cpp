// nvJitLink's interface. The names with a version in them are aliases, which the linker adds.

#include "client/dropin/nvjitlink/exports.hpp"

#include "client/dropin/nvjitlink/link.hpp"
#include "client/dropin/shim/side_table.hpp"
#include "core/base/text.hpp"
#include "linker/policy/mitigation.hpp"

using namespace kiln::dropin;
using kiln::Kind;

namespace {

using Links = SideTable<Link>;

/// Calls the real library, after the calls that were held back from it.
template <class... Arguments>
nvJitLinkResult in_real_link(const RealLibrary& library, const char* name, nvJitLinkHandle handle,
                             Arguments... arguments) {
  Link* link = Links::find(handle);
  const nvJitLinkResult status = link ? link->hand_over() : NVJITLINK_SUCCESS;
  return status == NVJITLINK_SUCCESS ? real_nvjitlink(library, name, handle, arguments...) : status;
}

const std::string* output(nvJitLinkHandle handle, Kind kind) {
  const Link* link = Links::find(handle);
  return link ? link->output(kind) : nullptr;
}

nvJitLinkResult get_size(const RealLibrary& library, const char* name, Kind kind,
                         nvJitLinkHandle handle, size_t* size) {
  const std::string* bytes = output(handle, kind);
  if (!bytes || !size) return in_real_link(library, name, handle, size);
  *size = bytes->size();
  return NVJITLINK_SUCCESS;
}

template <class Byte>
nvJitLinkResult get(const RealLibrary& library, const char* name, Kind kind, nvJitLinkHandle handle,
                    Byte* buffer) {
  const std::string* bytes = output(handle, kind);
  if (!bytes || !buffer) return in_real_link(library, name, handle, buffer);
  std::ranges::copy(*bytes, static_cast<char*>(buffer));
  return NVJITLINK_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

nvJitLinkResult nvJitLinkVersion(unsigned* major, unsigned* minor) {
  const RealLibrary& library = RealLibrary::of_caller();
  const nvJitLinkResult status = real_nvjitlink(library, __func__, major, minor);
  if (status != NVJITLINK_SUCCESS) return status;
  const kiln::Version version = reported_version(library);
  *major = version.major;
  *minor = version.minor;
  return status;
}

nvJitLinkResult nvJitLinkCreate(nvJitLinkHandle* handle, uint32_t count, const char** options) try {
  const RealLibrary& library = RealLibrary::of_caller();
  const std::span words{options, options ? count : 0};
  if (words.size() != count || kiln::contains(words, nullptr)) {
    return real_nvjitlink(library, __func__, handle, count, options);
  }
  const std::vector<std::string> given{words.begin(), words.end()};
  // The library may keep pointers to its options, so it gets the program's own or a literal.
  std::vector<const char*> mitigated;
  for (const std::string& word : kiln::with_mitigation(given, library.version())) {
    const auto same = std::ranges::find(words, word);
    mitigated.push_back(same == words.end() ? "-no-cache" : *same);
  }
  const nvJitLinkResult status =
      real_nvjitlink(library, __func__, handle, static_cast<uint32_t>(mitigated.size()),
                     count ? mitigated.data() : options);
  if (status == NVJITLINK_SUCCESS) Links::add(*handle, library, *handle, given);
  return status;
} catch (const std::bad_alloc&) {
  return NVJITLINK_ERROR_INTERNAL;
}

nvJitLinkResult nvJitLinkDestroy(nvJitLinkHandle* handle) {
  const RealLibrary& library = Links::library_of(handle ? *handle : nullptr);
  if (handle) Links::remove(*handle);
  return real_nvjitlink(library, __func__, handle);
}

nvJitLinkResult nvJitLinkAddData(nvJitLinkHandle handle, nvJitLinkInputType type, const void* data,
                                 size_t size, const char* name) {
  Link* link = Links::find(handle);
  if (link && data && link->hold(type, {static_cast<const char*>(data), size}, name)) {
    return NVJITLINK_SUCCESS;
  }
  return in_real_link(Links::library_of(handle), __func__, handle, type, data, size, name);
}

nvJitLinkResult nvJitLinkAddFile(nvJitLinkHandle handle, nvJitLinkInputType type,
                                 const char* path) {
  Link* link = Links::find(handle);
  if (link && path && link->hold_file(type, path)) return NVJITLINK_SUCCESS;
  return in_real_link(Links::library_of(handle), __func__, handle, type, path);
}

nvJitLinkResult nvJitLinkComplete(nvJitLinkHandle handle) {
  Link* link = Links::find(handle);
  return link && link->complete() ? NVJITLINK_SUCCESS
                                  : in_real_link(Links::library_of(handle), __func__, handle);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_GETTERS(what, Byte, kind)                                             \
  nvJitLinkResult nvJitLinkGet##what##Size(nvJitLinkHandle handle, size_t* size) { \
    return get_size(Links::library_of(handle), __func__, kind, handle, size);      \
  }                                                                                \
  nvJitLinkResult nvJitLinkGet##what(nvJitLinkHandle handle, Byte* bytes) {        \
    return get(Links::library_of(handle), __func__, kind, handle, bytes);          \
  }

#define KILN_REAL_GETTERS(what, Byte, call)                                        \
  nvJitLinkResult nvJitLinkGet##what##Size(nvJitLinkHandle handle, size_t* size) { \
    return call(Links::library_of(handle), __func__, handle, size);                \
  }                                                                                \
  nvJitLinkResult nvJitLinkGet##what(nvJitLinkHandle handle, Byte* bytes) {        \
    return call(Links::library_of(handle), __func__, handle, bytes);               \
  }
// NOLINTEND(bugprone-macro-parentheses)

KILN_GETTERS(LinkedCubin, void, Kind::cubin)
KILN_GETTERS(LinkedPtx, char, Kind::ptx)
KILN_REAL_GETTERS(LinkedLTOIR, void, in_real_link)
// Only a link without messages is served, so the real link's empty logs are right for it.
KILN_REAL_GETTERS(ErrorLog, char, real_nvjitlink)
KILN_REAL_GETTERS(InfoLog, char, real_nvjitlink)

KILN_PASS_ON(__nvJitLinkAPI)

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

#include "linker/nvfatbin.hpp"

#include <memory>
#include <set>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"
#include "core/binary/ltoir.hpp"
#include "core/system/shared_library.hpp"
#include "linker/policy/compatibility.hpp"
#include "linker/policy/input_names.hpp"

namespace kiln {
namespace {

struct DestroyFatbin {
  const NvFatbinApi* api;  // Outlives every fatbin made from it.
  void operator()(NvFatbinApi::Fatbin fatbin) const noexcept { api->destroy(&fatbin); }
};
using Builder = std::unique_ptr<NvFatbin, DestroyFatbin>;

Error failure(const NvFatbinApi& api, NvFatbinApi::Status status, std::string_view action) {
  const char* text = api.error_text(status);
  return {ErrorCode::link_error,
          fmt::format("nvFatbin {} could not {}: {} ({})", to_string(api.version), action,
                      text ? text : "unknown error", status),
          "", static_cast<std::uint32_t>(status)};
}

NvFatbinApi::Status add(const NvFatbinApi& api, const Builder& builder, const Product& entry) {
  const std::string& bytes = entry.bytes;
  const std::string arch = entry.record.arch.substr(entry.record.arch.find('_') + 1);
  if (entry.record.kind == Kind::cubin) {
    return api.add_cubin(builder.get(), bytes.data(), bytes.size(), arch.c_str(), "");
  }
  if (entry.record.kind == Kind::ptx) {
    return api.add_ptx(builder.get(), bytes.c_str(), bytes.size(), arch.c_str(), "", "");
  }
  return api.add_ltoir(builder.get(), bytes.data(), bytes.size(), arch.c_str(), "", "");
}

/// Built from the entries' records, since the bytes of LTO-IR show no symbols.
Record record_of(std::span<const Product> entries, std::string_view bytes) {
  std::vector<CodeForm> forms;
  std::set<std::string> kernels;
  std::set<std::string> unresolved;
  const Record* newest = &entries.front().record;
  for (const auto& [record, entry_bytes] : entries) {
    forms.push_back(forms_of(record).front());
    kernels.insert(record.kernels.begin(), record.kernels.end());
    unresolved.insert(record.unresolved.begin(), record.unresolved.end());
    if (toolkit_of(record) > toolkit_of(*newest)) newest = &record;
  }
  return {.kind = Kind::fatbin,
          .arch = list_forms(std::move(forms)),
          .toolkit = newest->toolkit,
          .blob = digest_of(bytes),
          .kernels = {kernels.begin(), kernels.end()},
          .unresolved = {unresolved.begin(), unresolved.end()}};
}

}  // namespace

Result<NvFatbinApi> NvFatbinApi::open(const std::string& path) {
  const auto library = KILN_TRY(SharedLibrary::open(path));
  NvFatbinApi api{.build_id = library.build_id()};
  Status (*get_version)(unsigned*, unsigned*) = nullptr;
  const bool complete =
      library.find("nvFatbinVersion", get_version) && library.find("nvFatbinCreate", api.create) &&
      library.find("nvFatbinDestroy", api.destroy) &&
      library.find("nvFatbinAddCubin", api.add_cubin) &&
      library.find("nvFatbinAddPTX", api.add_ptx) &&
      library.find("nvFatbinAddLTOIR", api.add_ltoir) && library.find("nvFatbinSize", api.size) &&
      library.find("nvFatbinGet", api.get) &&
      library.find("nvFatbinGetErrorString", api.error_text);
  if (!complete || get_version(&api.version.major, &api.version.minor) != 0) {
    return Error{ErrorCode::unsupported, fmt::format("{} is not nvFatbin", quote(path))};
  }
  return api;
}

Result<Product> bundle(const NvFatbinApi& api, std::span<const Product> entries) {
  const char* option = fatbin_option;
  NvFatbinApi::Fatbin raw = nullptr;
  const auto created = api.create(&raw, &option, 1);
  const Builder builder{raw, DestroyFatbin{&api}};
  if (created != 0) return failure(api, created, "start a fatbin");

  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (is_lto_pack(entries[i].bytes)) {
      return Error{ErrorCode::unsupported,
                   fmt::format("{} is a partial LTO link of nvJitLink {}, and a fatbin takes only "
                               "those of 13.4 or later",
                               input_name(i), printable(entries[i].record.toolkit))};
    }
    const auto status = add(api, builder, entries[i]);
    if (status != 0) return failure(api, status, "add the code for " + entries[i].record.arch);
  }

  std::size_t size = 0;
  auto status = api.size(builder.get(), &size);
  std::string bytes(size, '\0');
  if (status == 0) status = api.get(builder.get(), bytes.data());
  if (status != 0) return failure(api, status, "write the fatbin");
  return Product{record_of(entries, bytes), std::move(bytes)};
}

}  // namespace kiln

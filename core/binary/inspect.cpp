#include "core/binary/inspect.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/ltoir.hpp"
#include "core/binary/ptx.hpp"

namespace kiln {
namespace {

constexpr std::string_view lto_prefix = "lto_";

/// Builds one record from all the cubins, PTX and LTO-IR in a file.
class Contents {
 public:
  Result<void> add_module(Kind kind, std::string_view bytes) {
    return kind == Kind::cubin ? add(kind, read_cubin(bytes)) : add(kind, read_ptx(bytes));
  }

  Result<void> add_fatbin(const Fatbin& fatbin) {
    for (const FatbinEntry& entry : fatbin.entries) {
      if (entry.bytes.empty() || entry.form.kind == Kind::ltoir) {
        forms_.push_back(entry.form);
      } else {
        KILN_TRY(add_module(entry.form.kind, entry.bytes));
      }
    }
    return {};
  }

  Record record(Kind kind) const {
    return {.kind = kind,
            .arch = list_forms(forms_),
            .toolkit = toolkit_ ? to_string(toolkit_) : "",
            .kernels = kernels_of(symbols_),
            .unresolved = unresolved_of(symbols_)};
  }

 private:
  template <class Module>
  Result<void> add(Kind kind, Result<Module> module) {
    if (!module) return module.error();
    forms_.push_back({kind, module->architecture});
    toolkit_ = std::max(toolkit_, module->toolkit);
    std::ranges::move(module->symbols, std::back_inserter(symbols_));
    return {};
  }

  std::vector<CodeForm> forms_;
  Version toolkit_;
  Symbols symbols_;
};

Result<Record> inspect_module(Kind kind, std::string_view bytes) {
  Contents contents;
  KILN_TRY(contents.add_module(kind, bytes));
  return contents.record(kind);
}

Result<Record> inspect_fatbins(Kind kind, const std::vector<Fatbin>& fatbins) {
  Contents contents;
  for (const Fatbin& fatbin : fatbins) KILN_TRY(contents.add_fatbin(fatbin));
  return contents.record(kind);
}

Result<Record> inspect_fatbin(std::string_view bytes) {
  const auto fatbin = read_fatbin(bytes);
  if (!fatbin) return fatbin.error();
  if (bytes.find_first_not_of('\0', fatbin->bytes.size()) != std::string_view::npos) {
    return Error{ErrorCode::bad_input, "the fatbin is followed by bytes that are not part of it"};
  }
  return inspect_fatbins(Kind::fatbin, {*fatbin});
}

Result<Record> inspect_elf(std::string_view bytes) {
  const auto file = KILN_TRY(read_elf(bytes));
  if (file.is_cuda) return inspect_module(Kind::cubin, bytes);
  const auto object = read_host_object(bytes);
  if (!object) return object.error();
  return inspect_fatbins(Kind::object, object->fatbins);
}

Result<Record> inspect_library(std::string_view bytes) {
  const auto objects = KILN_TRY(read_static_library(bytes));
  std::vector<Fatbin> fatbins;
  for (const HostObject& object : objects) {
    fatbins.insert(fatbins.end(), object.fatbins.begin(), object.fatbins.end());
  }
  return inspect_fatbins(Kind::library, fatbins);
}

Result<Record> inspect_ltoir(std::string_view bytes) {
  const auto header = KILN_TRY(read_ltoir_header(bytes));
  return Record{.kind = Kind::ltoir,
                .arch = to_string(header.architecture),
                .toolkit = header.release ? std::to_string(header.release.major) : ""};
}

Result<Record> inspect_pack(std::string_view bytes) {
  const auto pack = KILN_TRY(read_lto_pack(bytes));
  return Record{.kind = Kind::ltoir,
                .arch = pack.arch,
                .toolkit = pack.toolkit,
                .kernels = pack.kernels,
                .unresolved = pack.unresolved};
}

Result<Record> inspect_content(std::string_view bytes) {
  if (is_elf(bytes)) return inspect_elf(bytes);
  if (is_ltoir(bytes)) return inspect_ltoir(bytes);
  if (is_lto_pack(bytes)) return inspect_pack(bytes);
  if (is_fatbin(bytes)) return inspect_fatbin(bytes);
  if (is_static_library(bytes)) return inspect_library(bytes);
  if (is_ptx(bytes)) return inspect_module(Kind::ptx, bytes);
  if (bytes.empty()) return Error{ErrorCode::bad_input, "the input is empty"};
  return Error{ErrorCode::bad_input,
               "the input is not a cubin, PTX, LTO-IR, a fatbin, a host object or a static "
               "library; a source has to be compiled first"};
}

}  // namespace

Result<Record> inspect_binary(std::string_view bytes) {
  auto record = inspect_content(bytes);
  if (record) record->blob = digest_of(bytes);
  return record;
}

std::vector<CodeForm> forms_of(const Record& record) {
  std::vector<CodeForm> forms;
  for (const std::string_view name : split(record.arch, ',')) {
    const bool lto = name.starts_with(lto_prefix);
    const auto architecture = parse_architecture(lto ? name.substr(lto_prefix.size()) : name);
    if (!architecture) continue;
    const Kind native = architecture->code == Architecture::Code::ptx ? Kind::ptx : Kind::cubin;
    forms.push_back({lto || record.kind == Kind::ltoir ? Kind::ltoir : native, *architecture});
  }
  return forms;
}

std::vector<Architecture> architectures_of(const Record& record) {
  std::vector<Architecture> architectures;
  for (const CodeForm& form : forms_of(record)) {
    if (form.kind != Kind::ltoir) architectures.push_back(form.architecture);
  }
  return architectures;
}

std::string list_forms(std::vector<CodeForm> forms) {
  std::ranges::sort(forms);
  forms.erase(std::ranges::unique(forms).begin(), forms.end());
  std::vector<std::string> names;
  for (const CodeForm& form : forms) {
    std::string name = to_string(form.architecture);
    if (form.kind == Kind::ltoir) name.replace(0, name.find('_') + 1, lto_prefix);
    names.push_back(std::move(name));
  }
  return join(names, ",");
}

}  // namespace kiln

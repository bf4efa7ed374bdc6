#include "compiler/header_pack.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <filesystem>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/source/header_tree.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

/// A distribution's toolkit shares /usr/include with everything else. These names are CUDA's.
bool is_cuda_name(std::string_view name) {
  constexpr auto prefixes = std::to_array<std::string_view>({
      "builtin_types",
      "cccl",
      "channel_descriptor",
      "cooperative_groups",
      "crt",
      "cub",
      "cuda",
      "cuComplex",
      "curand",
      "device_",
      "driver_",
      "host_",
      "library_types",
      "math_constants",
      "math_functions",
      "mma.h",
      "nv",
      "sm_",
      "surface_",
      "texture_",
      "thrust",
      "vector_",
  });
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

void visit_toolkit_headers(const fs::path& root,
                           const std::function<void(const fs::directory_entry&)>& visit) {
  const bool is_shared = fs::exists(root / "stdio.h");
  const auto options = fs::directory_options::follow_directory_symlink |
                       fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator entry{root, options}; entry != end(entry); ++entry) {
    const std::string name = entry->path().filename();
    // Python's files in a wheel differ from one install to the next.
    const bool is_python = name == "__pycache__" || name.ends_with(".py");
    if (is_python || (is_shared && entry.depth() == 0 && !is_cuda_name(name))) {
      entry.disable_recursion_pending();
    } else {
      visit(*entry);
    }
  }
}

// The texts go into a sealed file in memory: a fork copies none of it, and no job can change it.
HeaderPack::HeaderPack(const std::map<std::string, std::string>& files) {
  const Descriptor file{::memfd_create("headers", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file) throw_system_error("memfd_create");
  KeyBuilder listing;
  std::size_t size = 1;  // An empty mapping is an error.
  for (const auto& [path, text] : files) {
    if (!write_all(file.get(), text)) throw_system_error("write");
    listing.add(path, digest_of(text));
    size += text.size();
  }
  digest_ = listing.finish<BlobDigest>();

  ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW);
  void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapping == MAP_FAILED) throw_system_error("mmap");
  memory_ = {static_cast<const char*>(mapping), [=](const char*) { ::munmap(mapping, size); }};

  const char* next = memory_.get();
  for (const auto& [path, text] : files) {
    headers_.emplace(path, Entry{{next, text.size()}, static_cast<std::uint32_t>(headers_.size())});
    next += text.size();
  }
}

Result<HeaderPack> HeaderPack::read(std::span<const std::string> directories) try {
  std::map<std::string, std::string> files;
  for (const std::string& directory : directories) {
    visit_toolkit_headers(directory, [&](const fs::directory_entry& entry) {
      if (!entry.is_regular_file()) return;
      files.try_emplace(entry.path().lexically_relative(directory),
                        read_file(entry.path(), limits::source_bytes).value());
    });
  }
  return HeaderPack{files};
} catch (const Failure& unreadable) {
  return unreadable.error();
} catch (const fs::filesystem_error& error) {
  return Error{ErrorCode::no_toolkit, printable(error.what())};
}

const HeaderPack::Entry* HeaderPack::find(std::string_view relative_path) const {
  const auto resolved = resolve_in(headers_, relative_path);
  const auto header = resolved ? headers_.find(*resolved) : headers_.end();
  return header == headers_.end() ? nullptr : &header->second;
}

}  // namespace kiln

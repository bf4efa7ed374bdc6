#include "compiler/bundled_headers.hpp"

#include <cstdlib>
#include <filesystem>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

Error not_extracted(std::string_view reason) {
  return {ErrorCode::no_toolkit,
          fmt::format("NVRTC's bundled headers could not be extracted: {}", printable(reason))};
}

Result<HeaderPack> extract_and_read(std::vector<std::string> directories, const Nvrtc& nvrtc,
                                    const fs::path& scratch) {
  const char* log = nullptr;
  if (const auto status = nvrtc.install_bundled_headers(scratch.c_str(), 0, &log);
      status != NVRTC_SUCCESS) {
    return not_extracted(log ? log : nvrtc.error_string(status));
  }
  // This file holds the time, which would give the toolkit another fingerprint at each start.
  fs::remove(scratch / ".nvrtc_headers_version");
  directories.push_back(scratch);
  return HeaderPack::read(directories);
}

}  // namespace

Result<HeaderPack> read_with_bundled_headers(std::vector<std::string> directories,
                                             const Nvrtc& nvrtc) {
  // NVRTC only extracts to a directory. /dev/shm is writable in a read-only container too.
  std::string scratch = "/dev/shm/kiln-headers-XXXXXX";
  if (!::mkdtemp(scratch.data())) return not_extracted("/dev/shm: " + errno_text());
  auto headers = extract_and_read(std::move(directories), nvrtc, scratch);
  fs::remove_all(scratch);
  return headers;
}

}  // namespace kiln

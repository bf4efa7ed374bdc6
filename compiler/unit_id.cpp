#include "compiler/unit_id.hpp"

#include <limits>

#include "core/base/codec.hpp"

namespace kiln {

pid_t unit_id(const CompileJob& job, const ReadSet& reads) {
  CompileOptions options = job.options;
  options.architectures.clear();
  KeyBuilder unit;
  unit.add("source", job.source)
      .add("program", job.files.program)
      .add_each("option", to_words(options))
      .add_each("name", job.names)
      .add("in-memory headers", encode(job.files.headers))
      .add("named headers", encode(job.files.named_headers));
  for (const auto& [path, file] : reads.files) {
    if (file.digest) unit.add(path, *file.digest);
  }
  const auto id = decode<std::uint32_t>(unit.finish<BlobDigest>().view().substr(0, 4)).value();
  return static_cast<pid_t>(id % std::numeric_limits<pid_t>::max() + 1);
}

}  // namespace kiln

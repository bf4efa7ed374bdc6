#pragma once

#include <memory>
#include <span>

#include "core/source/file_table.hpp"

namespace kiln {

/// What one request of the running program has shown of its files.
struct Sighting {
  FileTable read_before;                 ///< By the same request in an earlier run.
  std::shared_ptr<const FileTable> now;  ///< Not null.
};

/// Equal for sightings of the same edits. Empty if it shows none.
std::optional<BlobDigest> edits_in(const Sighting& sighting);

/// The files that a request will likely have: what it read before, with what others have shown
/// since, the oldest first. A path such as /kiln/include1/x.h differs between requests, so only
/// those count that saw the same as this one before.
FileTable guess_files(const ReadSet& read_before,
                      std::span<const std::shared_ptr<const Sighting>> sightings);

}  // namespace kiln

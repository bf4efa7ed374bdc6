#pragma once

#include <unordered_map>

#include "client/session/session.hpp"
#include "client/session/uploads.hpp"

namespace kiln {

/// One link request over its rounds. It must not outlive the request that it is made from.
class LinkCall {
 public:
  LinkCall(const LinkRequest& link, protocol::LinkRequest request) : request_{std::move(request)} {
    for (const LinkInput& input : link.inputs) {
      const auto& [content, label] = request_.inputs.emplace_back(to_protocol(input));
      if (const auto* digest = std::get_if<BlobDigest>(&content)) {
        files_.emplace(*digest, &std::get<std::string>(input.content));
      }
    }
  }

  const protocol::LinkRequest& request() const { return request_; }
  bool is_strict() const { return request_.envelope.recache; }
  static bool simplify() { return false; }
  Uploads& uploads() { return uploads_; }

  Result<void> meet(const protocol::Need& need) {
    uploads_.next_round(need);
    for (const BlobDigest& digest : need.blobs) {
      const auto file = files_.find(digest);
      if (file == files_.end()) {
        return Error{.message = "the service asks for bytes that the request does not name"};
      }
      if (!uploads_.add(*file->second)) break;
    }
    return {};
  }

 private:
  protocol::LinkRequest request_;
  Uploads uploads_{request_.envelope};
  std::unordered_map<BlobDigest, const std::string*> files_;
};

}  // namespace kiln
